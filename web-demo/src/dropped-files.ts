import type { Model } from './worker/context';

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

/** A folder's name is the model's, and no part of the paths. */
function modelOf(files: Named[]): { name: string; files: Model } {
  const [folder] = files[0]?.[0].split('/') ?? [''];
  const inFolder = files.every(([path]) => path.startsWith(`${folder}/`));
  return {
    name: inFolder || files.length === 1 ? folder : 'model',
    files: Object.fromEntries(
      files.map(([path, file]) => [inFolder ? path.slice(folder.length + 1) : path, file]),
    ),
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
