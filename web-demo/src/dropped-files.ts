import type { Picked } from './worker/context';

type Named = [path: string, file: File];

async function filesUnder(entry: FileSystemEntry): Promise<Named[]> {
  if (entry.isFile)
    return [
      [
        entry.fullPath.slice(1),
        await new Promise((resolve, reject) =>
          (entry as FileSystemFileEntry).file(resolve, reject),
        ),
      ],
    ];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Named[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return found;
    for (const child of batch) found.push(...(await filesUnder(child)));
  }
}

/** A folder's name is the model's, and no part of the paths. As the command does, it leaves `.git` out. */
function modelOf(all: Named[]): Picked {
  const files = all.filter(([path]) => !path.split('/').includes('.git'));
  const [folder] = files[0]?.[0].split('/') ?? [''];
  const inFolder = files.every(([path]) => path.startsWith(`${folder}/`));
  const origin = inFolder ? 'folder' : files.length === 1 ? 'file' : 'several';
  return {
    name: origin === 'several' ? 'model' : folder,
    origin,
    files: Object.fromEntries(
      files.map(([path, file]) => [inFolder ? path.slice(folder.length + 1) : path, file]),
    ),
    tokenizer: files.find(([, { name }]) => name === 'tokenizer.json')?.[1],
  };
}

export const picked = (list: FileList) =>
  modelOf([...list].map((file) => [file.webkitRelativePath || file.name, file]));

export async function dropped({ items, files }: DataTransfer) {
  const entries = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return entries.length > 0
    ? modelOf((await Promise.all(entries.map(filesUnder))).flat())
    : picked(files);
}
