import { decodeFrame } from './container/decode-frame.js';
import { surveyFrame } from './encoder/analyse/survey.js';
import { encodeFrame } from './encoder/frame.js';
import { serve } from './threads/serve.js';

serve([decodeFrame, surveyFrame, encodeFrame]);
