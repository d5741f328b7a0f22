import type { Reader } from '@red/security-views';
import { type Assignment, listsOf } from '../flag-values.js';
import { usageError } from './explain-error.js';

export interface ReaderFlags {
  readonly as?: string;
  readonly attribute?: readonly Assignment[];
}

/** The option `reader` for `--as` and `--attribute`. Without them it is left out, since a missing reader sees nothing. */
export function readerOption({ as, attribute }: ReaderFlags): { reader?: Reader } {
  if (as !== undefined) return { reader: { roles: [as], attributes: listsOf(attribute) } };
  if (attribute) throw usageError('An attribute belongs to a reader: name their role with --as.');
  return {};
}
