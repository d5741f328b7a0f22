import { createHash } from 'node:crypto';

// At most 1,536 bytes of UTF-8; a btree entry holds 2,704.
const maxIndexedLength = 512;

/** What the `key` column holds. No encoded key starts with `\#`, so a digest cannot be taken for one. */
export function indexEntry(key: string): string {
  return key.length <= maxIndexedLength ? key : `\\#${createHash('sha256').update(key).digest('hex')}`;
}
