import type { Remedy } from '@red/core';

/** Something about a proposed definition that a person should check. It quotes no value, except a word such as `NA`. */
export interface InferenceNote {
  readonly code:
    | 'KEY_PROPOSED'
    | 'KEPT_AS_TEXT'
    | 'NO_TIME_ZONE'
    | 'LOOKS_PERSONAL'
    | 'MADE_NULLABLE'
    | 'WILL_BE_REJECTED';
  /** The columns that it is about, by their names in the source. */
  readonly columns: readonly string[];
  readonly message: string;
  /** What the message advises, for `reword`. */
  readonly remedies: readonly Remedy[];
}

/** Such as `"order", "line"`. */
export function quoted(names: readonly string[]): string {
  return names.map((name) => JSON.stringify(name)).join(', ');
}

/** Such as `1 record` or `1,200 records`. */
export function counted(count: number, thing: string): string {
  return `${count.toLocaleString('en')} ${thing}${count === 1 ? '' : 's'}`;
}
