import { advise, remedy } from '@red/core/internal';
import type { Row } from '../values/row-maker.js';
import { hasPath } from './field-paths.js';
import { remoteError } from './remote-error.js';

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

  /** Call it only after a full read. The few records of a poll may all lack a rare field. */
  check(label: string): void {
    const missing = [...this.#unseen].filter((path) => this.#lacking.has(path));
    if (missing.length === 0) return;
    throw remoteError(
      'SOURCE_FAILED',
      label,
      `no record has ${missing.map((path) => `"${path}"`).join(' or ')}`,
      advise`Check the spelling in ${remedy.setting('fields')}. If the name is right and its value is to be null, add it to ${remedy.setting('optionalFields')}`,
      { fields: missing },
    );
  }
}
