// The guide's projects with the real Whisper-tiny and SmolLM2, where the tests take small random models.
import { run } from '../scripts/shell.js';

export default function () {
  const env = { ...process.env, TENSORPRESS_REAL_MODELS: '1' };
  const rows = ['whisper', 'smollm'].map((project) => {
    const start = performance.now();
    run(process.execPath, ['--test', `tests/package/${project}.test.js`], { env });
    return { project, seconds: Math.round((performance.now() - start) / 1000) };
  });
  return [{ title: 'From an empty folder to an answer in a page', rows }];
}
