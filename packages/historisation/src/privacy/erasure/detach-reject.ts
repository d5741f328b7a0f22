import type { Table } from '@red/core';
import { decodeFields, foldName, parseJson } from '@red/core/internal';
import { fieldsAsJson } from '../../delivery/field-json.js';
import { actionOf, type LedgerMatch } from '../../model/privacy/scrub-row.js';
import { replaceAtPath } from '../../model/records/field-path.js';
import type { RejectRecord } from '../../model/records/records.js';
import { flatFieldsOf } from '../../model/table/nested-names.js';

/**
 * Removes erased keys from another person's reject. Its record is replaced by the JSON of its fields. Undefined if
 * the reject must be deleted instead: it is the subject's own, or an erased key cannot be located in it.
 */
export function detachReject<Reject extends RejectRecord>(
  table: Table,
  reject: Reject,
  forbidden: ReadonlyMap<string, LedgerMatch>,
): Reject | undefined {
  const mentions = reject.mentions.filter((mention) => !forbidden.has(mention));
  if (mentions.length === reject.mentions.length) return undefined;
  const given = flatFieldsOf(table, reject);
  const blanked = new Set<string>();

  for (const mention of reject.mentions) {
    const match = forbidden.get(mention);
    if (!match) continue;
    if (!match.link || actionOf(table.name, match) !== 'detach') return undefined;
    const parts = decodeFields(mention).slice(1);
    const outside = [...match.link.columns.entries()].filter(([, column]) => !table.key.includes(column));
    if (outside.length === 0) return undefined;
    for (const [index, column] of outside) {
      const holding = given
        .filter(([, value]) => String(value).trim() === parts[index])
        .map(([name]) => name);
      if (holding.length === 0) return undefined;
      // Prefer the fields that are named like the reference, since an amount may equal the key by chance.
      const referring = holding.filter((name) =>
        table.references.some(
          (reference) =>
            reference.table === match.link?.table &&
            foldName(reference.columns[index] ?? column) === foldName(name),
        ),
      );
      for (const name of referring.length > 0 ? referring : holding) blanked.add(name);
    }
  }
  const record = parseJson(reject.fields) as object;
  if (![...blanked].every((name) => replaceAtPath(record, name, () => null))) return undefined;
  const fields = fieldsAsJson(Object.keys(record), Object.values(record));
  return { ...reject, record: fields, fields, mentions };
}
