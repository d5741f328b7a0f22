import { advise, type Extract, type RecordBatch, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import type { FileOptions } from '../files/file-options.js';
import { looksNumeric } from './decimal-mark.js';
import type { LayoutOptions } from './layout-options.js';

const totalsLabel =
  /^(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt(?:summe|ergebnis)?|totaal|total[et]|summa|somme)(?: [^:]{1,30})?:?$/i;

/** The batches without their last `footerRows` records. Without that option, a last row of totals fails the read. */
export async function* withoutFooter(
  batches: Extract['batches'],
  fields: Extract['fields'],
  { footerRows, fileName }: LayoutOptions & FileOptions,
): AsyncGenerator<RecordBatch> {
  if (footerRows !== undefined) return yield* withoutLast(batches, footerRows);
  let last: RecordBatch | undefined;
  for await (last of batches) yield last;
  if (last && looksLikeTotals(fields(last.bytes.toString('utf8', last.starts.at(-1), last.ends.at(-1))))) {
    const location = { fileName, line: last.lines.at(-1) };
    const advice = advise`Set ${remedy.option('footerRows', 1)} to leave it out, or ${remedy.option('footerRows', 0)} if it is a record`;
    throw fileError('INVALID_FOOTER', location, 'the last row looks like totals', advice);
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
