import { decodeFrame } from './container/decode-frame.js';
import { encodeFrame } from './container/encode-frame.js';
import { serve } from './threads/serve.js';

serve([decodeFrame, encodeFrame]);
