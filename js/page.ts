// What the demo shares with the command. The package does not export it.
export { type Entrant, type Table, verdictParts } from './cli/verdict.js';
export { encodeInMemory } from './encoder/encode-in-memory.js';
export { namedForHub } from './encoder/hub-names.js';
export { parseObject } from './formats/json.js';
export { describeInputs, type GraphInput } from './formats/onnx/inputs.js';
export { pathAs, VARIANTS, variantOf } from './model/variants.js';
export { downloadOf } from './tuning/judge/download-size.js';
export { checkCandidate } from './tuning/judge/trial.js';
export { withGraphs } from './tuning/run/graphs.js';
export { runsInFiles } from './tuning/run/samples.js';
export { tokenized } from './tuning/run/sentences.js';
export { inputKindOf, PipelineTask, TASK_NAMES, type Transformers } from './tuning/run/task.js';
export { type InputKind, inputsAmong, noInputsIn } from './tuning/run/task-inputs.js';
