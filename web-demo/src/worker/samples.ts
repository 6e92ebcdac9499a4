import { type Feeds, openModel, type Samples } from 'tensorpress';

/** One file of arrays may hold many runs. Of several, each is one. */
export type SampleSet = { arrays: Blob[] } | { text: string; tokenizer: Blob };

const MOST_TOKENS = 512;

async function* runsInFiles(files: Blob[]): AsyncGenerator<Feeds> {
  for (const file of files) {
    const arrays = await openModel(file);
    yield Object.fromEntries(
      await Promise.all(arrays.names.map(async (name) => [name, await arrays.get(name)])),
    );
  }
}

export async function samplesOf(set: SampleSet): Promise<Samples> {
  if ('arrays' in set) return set.arrays.length === 1 ? set.arrays[0] : runsInFiles(set.arrays);
  const { Tokenizer } = await import('@huggingface/tokenizers');
  const tokenizer = new Tokenizer(JSON.parse(await set.tokenizer.text()), {});
  const lines = set.text.split('\n').map((line) => line.trim());
  return lines.filter(Boolean).map((line) => {
    const { ids } = tokenizer.encode(line);
    if (ids.length > MOST_TOKENS)
      throw new Error(`a line has over ${MOST_TOKENS} tokens: split it`);
    return { input_ids: [ids] };
  });
}
