// What the demo and the scripts share with the other front ends. The package does not export it.

export { sameBytes } from './base/bytes.js';
export { parseObject } from './formats/json.js';
export { describeInputs, type GraphInput } from './formats/onnx/inputs.js';
export { toInput } from './io/input.js';
export { checkModels } from './job/check.js';
export { filesOfTask, samplingOfTask } from './job/hub-folder.js';
export { runJob } from './job/job.js';
export { MemorySink } from './job/output.js';
export type { JobFiles, ResultCache, Sampling } from './job/types.js';
export { bitsPerWeight } from './model/describe.js';
export { inputsOf } from './model/inputs.js';
export { pathAs, VARIANTS, variantOf } from './model/variants.js';
export { type JudgedCandidate, type Table, verdictParts } from './report/verdict.js';
export {
  type Runnability,
  runnabilityOf,
  runtimeBytes,
  supportedOperators,
} from './run/runnable.js';
export { withGraphs } from './tuning/run/graphs.js';
export { runsInFiles } from './tuning/run/samples.js';
export { tokenized } from './tuning/run/sentences.js';
export {
  PipelineTask,
  SPECIAL_TOKENS,
  type TaskInput,
  type Transformers,
} from './tuning/run/task.js';
export { type InputKind, inputsAmong, noInputsIn } from './tuning/run/task-inputs.js';
export { inputKindOf, TASK_NAMES } from './tuning/run/task-kinds.js';
export { textsIn } from './tuning/run/texts.js';
export { madeUpFeeds, timeRuns } from './tuning/run/timing.js';
