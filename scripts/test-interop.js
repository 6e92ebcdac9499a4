// Real models, real peers, and the package as users install it.
import './build.js';
import { here, pythonPath } from '../tests/interop/resources.js';
import { nodeTest } from './node-test.js';
import { installPackages } from './shell.js';

installPackages(here);
pythonPath();
nodeTest(['tests/interop', 'tests/package'], ['--test-concurrency=2']);
