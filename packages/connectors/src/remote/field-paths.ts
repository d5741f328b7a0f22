import { advise, valueAtPath as followPath, remedy } from '@red/core/internal';
import { z } from 'zod';
import type { Row } from '../values/row-maker.js';
import { remoteError } from './remote-error.js';
import { namesSchema } from './remote-options.js';

/** The property named `a.b` if there is one, else `b` within `a`. Through an array, it gives each item's value. */
export function valueAtPath(parent: unknown, path: string): unknown {
  return followPath(parent, path, (end, rest) =>
    Array.isArray(end) && !/^\d+(?:\.|$)/.test(rest)
      ? end.map((item) => valueAtPath(item, rest) ?? null)
      : undefined,
  );
}

/** Undefined if the path leads to null or an empty array, because those do not show whether the rest is misspelt. */
function hasPath(parent: unknown, path: string): boolean | undefined {
  if (parent === null) return undefined;
  if (typeof parent !== 'object') return false;
  if (Object.hasOwn(parent, path)) return true;
  const dot = path.indexOf('.');
  const first = path.slice(0, dot);
  if (dot >= 0 && Object.hasOwn(parent, first)) return hasPath((parent as Row)[first], path.slice(dot + 1));
  if (!Array.isArray(parent)) return false;
  const answers = parent.map((item) => hasPath(item, path));
  return answers.includes(true) || answers.find((answer) => answer === false);
}

export const fieldsShape = { fields: namesSchema, optionalFields: z.array(z.string()).optional() };

/** Finds the `fields` that no record has. A misspelt name would otherwise put null over every stored value. */
export class MissingFields {
  readonly #unseen: Set<string>;
  readonly #lacking = new Set<string>();

  constructor({ fields = [], optionalFields = [] }: z.output<z.ZodObject<typeof fieldsShape>>) {
    this.#unseen = new Set(fields.filter((path) => !optionalFields.includes(path)));
  }

  note(record: Row): void {
    for (const path of this.#unseen) {
      const found = hasPath(record, path);
      if (found) this.#unseen.delete(path);
      else if (found === false) this.#lacking.add(path);
    }
  }

  /** Call it only after a full read. The few records of a poll may all lack a rare field. */
  check(label: string): void {
    const missing = [...this.#unseen].filter((path) => this.#lacking.has(path));
    if (missing.length === 0) return;
    const problem = `no record has ${missing.map((path) => `"${path}"`).join(' or ')}`;
    const advice = advise`Check the spelling in ${remedy.setting('fields')}. If the name is right and its value is to be null, add it to ${remedy.setting('optionalFields')}`;
    throw remoteError('SOURCE_FAILED', label, problem, advice, { fields: missing });
  }
}
