import { advise, type Extract, type RecordBatch, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { looksNumeric } from './decimal-mark.js';

const totalsLabel =
  /^(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt(?:summe|ergebnis)?|totaal|total[et]|summa|somme)(?: [^:]{1,30})?:?$/i;

/** The batches without their last `footerRows` records. Without that option, a last row of totals fails the read. */
export function withoutFooter(
  { batches, fields }: Pick<Extract, 'batches' | 'fields'>,
  { footerRows, fileName }: { footerRows?: number | undefined; fileName?: string | undefined },
): AsyncIterable<RecordBatch> {
  return footerRows === undefined
    ? refusingTotals(batches, fields, fileName)
    : withoutLast(batches, footerRows);
}

async function* refusingTotals(
  batches: Extract['batches'],
  fields: Extract['fields'],
  fileName: string | undefined,
): AsyncGenerator<RecordBatch> {
  let last: RecordBatch | undefined;
  for await (last of batches) yield last;
  if (last && looksLikeTotals(fields(last.bytes.toString('utf8', last.starts.at(-1), last.ends.at(-1))))) {
    throw fileError(
      'INVALID_FOOTER',
      { fileName, line: last.lines.at(-1) },
      'the last row looks like totals',
      advise`Set ${remedy.option('footerRows', 1)} to leave it out, or ${remedy.option('footerRows', 0)} if it is a record`,
    );
  }
}

/** A label such as "Total", followed only by numbers. A sheet's error cell counts as a number. */
function looksLikeTotals(fields: readonly unknown[]): boolean {
  const [label = '', ...rest] = fields
    .map((field) => (field && typeof field === 'object' ? '0' : String(field ?? '').trim()))
    .filter(Boolean);
  return totalsLabel.test(label) && rest.length > 0 && rest.every(looksNumeric);
}

async function* withoutLast(batches: Extract['batches'], count: number): AsyncGenerator<RecordBatch> {
  const held: RecordBatch[] = [];
  // The number of held records that cannot belong to the footer.
  let spare = -count;
  for await (const batch of batches) {
    held.push(batch);
    spare += batch.lines.length;
    for (let first = held[0]; first && first.lines.length <= spare; first = held[0]) {
      spare -= first.lines.length;
      held.shift();
      yield first;
    }
  }
  if (held[0] && spare > 0) {
    const { bytes, starts, ends, lines } = held[0];
    yield { bytes, starts: starts.slice(0, spare), ends: ends.slice(0, spare), lines: lines.slice(0, spare) };
  }
}
