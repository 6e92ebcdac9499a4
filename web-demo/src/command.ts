// The command that makes what the page has made.
import type { Setting } from './setting';
import type { OpenedModel, State } from './state';

type Given = Pick<OpenedModel, 'name' | 'origin' | 'files'>;

const SENTENCES = 'sentences.txt';
const ROLES = {
  rival: 'the other model',
  shipped: 'the .tpz that you shipped',
  samples: 'the samples',
};

const quoted = (word: string) =>
  /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
const pathWord = (path: string) => quoted(path.replace(/^-/, './-'));

const GATHERED = '"$files"';

/** Files that were given together are a folder to the command. It is a new one, so it holds nothing else. */
function gathering({ files }: Given): string {
  const tops = new Set(Object.keys(files).map((path) => pathWord(path.split('/')[0])));
  return `files=$(mktemp -d) && cp -RL ${[...tops].join(' ')} ${GATHERED} &&`;
}

/** `chores` are what the user must do first. */
export function commandFor(
  { task, samples, rival, shipped }: State,
  model: OpenedModel,
  { bits, targetBytes, match, keep = [], as }: Setting,
  isCalibrated: boolean,
): { command: string; chores: string[] } {
  const chores: string[] = [];
  function pathOf({ name, origin, files }: Given, role: keyof typeof ROLES): string {
    const paths = Object.keys(files);
    const isClash = name === model.name;
    if (origin !== 'several' && !isClash) return pathWord(name);
    // The parts of one .tpz go by the name of the first.
    const lone = role === 'shipped' && paths.length === 1 && `${paths[0]}.tpz`;
    chores.push(`Put ${ROLES[role]} into a folder named ${role}.`);
    return pathWord(
      origin === 'several' ? [role, lone].filter(Boolean).join('/') : `${role}/${name}`,
    );
  }
  function samplesPath(): string {
    if (samples && 'files' in samples) return pathOf(samples, 'samples');
    chores.push(`Save the texts as ${SENTENCES}.`);
    return SENTENCES;
  }
  const output = `${model.name}.tpz`;
  const isGathered = model.origin === 'several';
  // What was shipped is never overwritten.
  const place = shipped?.name === output ? `next/${output}` : isGathered && output;
  const words = [
    isGathered && gathering(model),
    `npx tensorpress compress ${isGathered ? GATHERED : pathWord(model.name)}`,
    task && `--task ${task}`,
    bits && `--bits ${bits}`,
    targetBytes && `--size ${targetBytes}B`,
    match !== undefined && rival && `--match ${pathOf(rival, 'rival')}`,
    as && `--as ${as}`,
    isCalibrated && `--calibrate ${samplesPath()}`,
    shipped && `--base ${pathOf(shipped, 'shipped')}`,
    place && `-o ${pathWord(place)}`,
    ...keep.map((tensor) => `--keep=${quoted(tensor)}`),
    isGathered && `&& rm -r ${GATHERED}`,
  ];
  return { command: words.filter(Boolean).join(' '), chores };
}
