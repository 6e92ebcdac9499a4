import { describeInputs, type GraphInput, withGraphs } from 'tensorpress/page';
import { type Model, withoutPacked } from './context';

export interface Graph {
  path: string;
  /** Each file by the name that the graph gives it, and by its path in the model. */
  externalData: { name: string; path: string }[];
  inputs: GraphInput[];
  inputsInWords: string;
}

export const pathsOfGraph = ({ path, externalData }: Graph) => [
  path,
  ...externalData.map((file) => file.path),
];

/** The largest first. */
export async function graphsIn(files: Model, signal: AbortSignal): Promise<Graph[]> {
  const found = await withGraphs(withoutPacked(files), { signal }, (graphs) =>
    Promise.all(
      graphs.paths.map(async (path) => {
        const { inputs } = await graphs.outline(path);
        const externalData = graphs
          .filesOf(path)
          .slice(1)
          .map(([name, file]) => ({ name, path: file.path }));
        return { path, externalData, inputs, inputsInWords: describeInputs(inputs) };
      }),
    ),
  );
  const bytesOf = (graph: Graph) =>
    pathsOfGraph(graph).reduce((total, path) => total + files[path].size, 0);
  return found.sort((a, b) => bytesOf(b) - bytesOf(a));
}
