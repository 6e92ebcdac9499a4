import { decodeFrame } from './container/decode-frame.js';
import { serve } from './threads/serve.js';

serve([decodeFrame]);
