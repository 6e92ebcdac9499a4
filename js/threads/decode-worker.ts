import { decodeFrame } from '../container/decode-frame.js';
import { serve } from './serve.js';

serve([decodeFrame]);
