import { decodeFrame } from './container/decode-frame.js';
import { measurePiece } from './encoder/analyse/line-sizes.js';
import { surveyFrame } from './encoder/analyse/survey.js';
import { encodeFrame } from './encoder/code/frame.js';
import { quantizeAndRestore } from './encoder/quantize/restore.js';
import { serve } from './threads/serve.js';

serve([decodeFrame, quantizeAndRestore, measurePiece, surveyFrame, encodeFrame]);
