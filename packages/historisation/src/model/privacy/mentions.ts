import { encodeField } from '@red/core/internal';
import type { RecordPlace } from '../records/privacy-records.js';

/** Mentions are indexed, and an index entry holds about 2,700 bytes. */
const maxMentionLength = 800;

/**
 * A mention says that a rejected or staged record contains a key of some table. Such a record has no stored row that
 * links it to its parents, so erasure and export find it through the column `mentions`.
 */
export function mentionOf(table: string, key: string): string {
  return `${encodeField(table)}\t${key}`.slice(0, maxMentionLength).toWellFormed();
}

export function mentionsTable(mention: string, table: string): boolean {
  return mention.startsWith(mentionOf(table, ''));
}

/** An item that is rejected with its parent's record mentions that reject, because only there is it known whose they are. */
export function mentionOfReject({ run, line }: RecordPlace): string {
  return mentionOf('', `${run}\t${line}`);
}
