import { advise, remedy } from '@red/core/internal';
import { remoteError } from './remote-error.js';
import type { Row } from './rows.js';

interface FieldOptions {
  readonly fields?: readonly string[] | undefined;
  readonly optionalFields?: readonly string[] | undefined;
}

/** Finds the `fields` that no record has. A misspelt name would otherwise put null over every stored value. */
export class MissingFields {
  readonly #unseen: Set<string>;
  readonly #lacking = new Set<string>();

  constructor({ fields = [], optionalFields = [] }: FieldOptions) {
    this.#unseen = new Set(fields.filter((path) => !optionalFields.includes(path)));
  }

  note(record: Row): void {
    for (const path of this.#unseen) {
      const found = hasPath(record, path);
      if (found) this.#unseen.delete(path);
      else if (found === false) this.#lacking.add(path);
    }
  }

  /** Call it after all records of the source. A few changed ones may well lack a rare field. */
  refuse(subject: string): void {
    const missing = [...this.#unseen].filter((path) => this.#lacking.has(path));
    if (missing.length === 0) return;
    throw remoteError(
      'SOURCE_FAILED',
      subject,
      `no record has ${missing.map((path) => `"${path}"`).join(' or ')}`,
      advise`Check the spelling in ${remedy.setting('fields')}. If the name is right and its value is to be null, add it to ${remedy.setting('optionalFields')}`,
      { fields: missing },
    );
  }
}

/** Undefined where the path runs into null or an empty array, which give the same under any spelling. */
function hasPath(holder: unknown, path: string): boolean | undefined {
  if (holder === null) return undefined;
  if (typeof holder !== 'object') return false;
  if (Object.hasOwn(holder, path)) return true;
  const dot = path.indexOf('.');
  const first = path.slice(0, dot);
  if (dot >= 0 && Object.hasOwn(holder, first)) return hasPath((holder as Row)[first], path.slice(dot + 1));
  if (!Array.isArray(holder)) return false;
  const answers = holder.map((item) => hasPath(item, path));
  return answers.includes(true) || answers.find((answer) => answer === false);
}
