import { RedError } from '@red/core';
import { type Advice, advise, joinAdvice, remedy } from '@red/core/internal';
import { losesZeros } from '../../model/table/convert-value.js';
import type { RetypedColumn } from '../../model/table/retyped-columns.js';

/** Where a stored value came from. */
export interface Origin {
  readonly run: number;
  readonly line: number | undefined;
}

interface Tally {
  values: number;
  readonly first: Origin | undefined;
}

/** For a kind of reason, a setting of a column's format that may settle it. */
const examples = [
  [/day or the month/, 'dateFormat', 'DD/MM/YYYY'],
  [/decimal|thousands/, 'decimalMark', ','],
  [/^is not /, 'nullMarker', 'NA'],
] as const;

/** Counts, for each column and reason, the stored values that do not fit a new type. It keeps none of them. */
export class UnfitValues {
  readonly #byColumn = new Map<RetypedColumn, Map<string, Tally>>();

  get isEmpty(): boolean {
    return this.#byColumn.size === 0;
  }

  add(column: RetypedColumn, reason: string, origin?: Origin, values: number = 1): void {
    const reasons = this.#byColumn.get(column) ?? new Map<string, Tally>();
    const tally = reasons.get(reason) ?? { values: 0, first: origin };
    tally.values += values;
    this.#byColumn.set(column, reasons.set(reason, tally));
  }

  refusal(table: string): RedError {
    const columns = [...this.#byColumn]
      .sort(([left], [right]) => left.position - right.position)
      .map(([{ column }, byReason]) => {
        const reasons = [...byReason].map(([reason, { values, first }]) => ({ reason, values, ...first }));
        const values = reasons.reduce((sum, each) => sum + each.values, 0);
        return { column: column.name, type: column.type, values, reasons };
      });
    const problems = columns.map(({ column, type, values, reasons }) => {
      const described = reasons.map((each) => describeReason(each, reasons.length > 1)).join('; ');
      return advise`in "${column}", ${values} stored ${values === 1 ? 'value does' : 'values do'} not fit ${type} (${described})`;
    });
    const hasZeros = columns.some(({ reasons }) =>
      reasons.some(({ reason }) => reason === losesZeros.reason),
    );
    const ifZeros = hasZeros
      ? advise` If the zeros mean nothing, retype it with ${remedy.callOption('retypeColumns', 'dropLeadingZeros', true)}.`
      : '';
    return new RedError(
      'INCOMPATIBLE_CHANGE',
      advise`Table "${table}" cannot take the new types: ${joinAdvice(problems, ', and ')}. Nothing was changed. Past versions count too. Declare the column's format${exampleFormat(columns)}, choose another type, or add a new column and retire this one.${ifZeros}`,
      { details: { table, columns, problems: problems.map(({ message }) => message) } },
    );
  }
}

function describeReason(
  { reason, values, run, line }: { reason: string; values: number } & Partial<Origin>,
  withCount: boolean,
): string {
  const place =
    run === undefined ? 'one' : line === undefined ? `one of run ${run}` : `that of run ${run}, line ${line}`;
  const more = withCount && values > 1 ? `, and so for ${values - 1} more` : '';
  // What a load advises after the semicolon is about a source, and cannot help a stored value.
  return `${place} ${reason.split('; ')[0]}${more}`;
}

/** A format for the first column that has a value which cannot be read. */
function exampleFormat(
  columns: readonly { column: string; type: string; reasons: readonly { reason: string }[] }[],
): Advice | string {
  for (const { column, reasons } of columns) {
    for (const { reason } of reasons) {
      const example = examples.find(([words]) => words.test(reason));
      if (example)
        return advise` (as with ${{ kind: 'declare', columns: [column], name: example[1], value: example[2] }})`;
    }
  }
  return '';
}
