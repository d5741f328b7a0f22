import type { Table } from '@red/core';
import { decodeFields, foldName, parseJson } from '@red/core/internal';
import { fieldsAsJson } from '../../delivery/field-json.js';
import { actionOf, type Hit } from '../../model/privacy/scrub-row.js';
import type { RejectRecord } from '../../model/records/records.js';

/**
 * Another person's reject, without the erased keys that it mentions. Its record becomes the JSON of its fields.
 * Nothing where it is the subject's own, or where a key cannot be found in it and so might stay.
 */
export function detachReject<Reject extends RejectRecord>(
  table: Table,
  reject: Reject,
  forbidden: ReadonlyMap<string, Hit>,
): Reject | undefined {
  const mentions = reject.mentions.filter((mention) => !forbidden.has(mention));
  if (mentions.length === reject.mentions.length) return undefined;
  const given = Object.entries(parseJson(reject.fields) as object);
  const blanked = new Set<string>();

  for (const mention of reject.mentions) {
    const hit = forbidden.get(mention);
    if (!hit) continue;
    if (!hit.link || actionOf(table.name, hit) !== 'detach') return undefined;
    const parts = decodeFields(mention).slice(1);
    const outside = [...hit.link.columns.entries()].filter(([, column]) => !table.key.includes(column));
    if (outside.length === 0) return undefined;
    for (const [index, column] of outside) {
      const holding = given
        .filter(([, value]) => String(value).trim() === parts[index])
        .map(([name]) => name);
      if (holding.length === 0) return undefined;
      // An amount may equal a key by chance.
      const referring = holding.filter((name) =>
        table.references.some(
          (reference) =>
            reference.table === hit.link?.table &&
            foldName(reference.columns[index] ?? column) === foldName(name),
        ),
      );
      for (const name of referring.length > 0 ? referring : holding) blanked.add(name);
    }
  }
  const fields = fieldsAsJson(
    given.map(([name]) => name),
    given.map(([name, value]) => (blanked.has(name) ? null : value)),
  );
  return { ...reject, record: fields, fields, mentions };
}
