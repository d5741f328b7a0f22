import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './child-process.js';

/** Every page under docs/, as a path from the root. */
export const manualPages = readdirSync(join(root, 'docs'), { recursive: true })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`)
  .sort();
