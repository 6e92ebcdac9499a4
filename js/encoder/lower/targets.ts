import { FREE } from '../analyse/constraints.js';
import { float16, int4Float16 } from './float16/target.js';
import { int4 } from './int4/target.js';
import { int8 } from './int8/target.js';
import type { Target } from './target.js';

/** Each weight comes back in its place, with the type that it had. */
const floats: Target = { constraints: () => FREE };

const TARGETS = { int8, int4, float16, 'int4-float16': int4Float16 };

export const TARGET_NAMES = Object.keys(TARGETS) as (keyof typeof TARGETS)[];

export const targetFor = (name?: keyof typeof TARGETS): Target => (name ? TARGETS[name] : floats);
