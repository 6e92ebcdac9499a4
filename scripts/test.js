// Every test that needs no downloaded model.
import './build.js';
import { join } from 'node:path';
import { buildPreset } from './cmake.js';
import { nodeTest } from './node-test.js';
import { run } from './shell.js';

run(join(buildPreset('native'), 'tests/cpp/tests'), [], { stdio: 'inherit' });
nodeTest(['tests/js']);
