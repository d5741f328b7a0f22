import type { Column } from '@red/core';
import { type Advice, advise, readValue, type ValueFormat, withColumnFormat } from '@red/core/internal';
import type { ColumnProfile } from './column-profile.js';
import { counted } from './inference-note.js';
import { isBlank } from './value-kind.js';

const numberTypes = ['integer', 'bigint', 'numeric', 'double'];
const leadingZero = /^[^\d.,]*0\d/;

interface Found {
  readonly count: number;
  readonly firstRecord: number;
}

function oneMore(found: Found | undefined, record: number): Found {
  return { count: (found?.count ?? 0) + 1, firstRecord: found?.firstRecord ?? record };
}

/** Tries a column's values in a type that was chosen for it in place of the proposed one. */
export class TypeCheck {
  #unfit: Found | undefined;
  #withZeros: Found | undefined;
  #formats: { readonly source: ValueFormat; readonly own: ValueFormat } | undefined;

  /** `profile` is from an earlier reading, which has found the order of day and month. */
  constructor(
    readonly profile: ColumnProfile,
    private readonly column: Column,
  ) {}

  add(given: unknown, source: ValueFormat, record: number): void {
    if (isBlank(given)) return;
    const { type, format = {} } = this.column;
    if (this.#formats?.source !== source) {
      const field = { dateOrder: this.profile.dateOrder, isSampled: false };
      this.#formats = { source, own: withColumnFormat({ ...source, field }, format) };
    }
    const value = readValue(type, given, this.#formats.own);
    if (value === null) return;
    if (typeof value !== 'string') this.#unfit = oneMore(this.#unfit, record);
    else if (numberTypes.includes(type) && leadingZero.test(String(given)))
      this.#withZeros = oneMore(this.#withZeros, record);
  }

  *notes(): Generator<Advice> {
    const { name, type, onInvalid } = this.column;
    const has = ({ count }: Found): string => `${JSON.stringify(name)} has ${counted(count, 'value')}`;
    if (this.#unfit) {
      const effect = onInvalid === 'null' ? 'store NULL there' : 'reject such a record';
      yield advise`${has(this.#unfit)} that cannot be read as ${type}, first in record ${this.#unfit.firstRecord}. A load will ${effect}.`;
    }
    if (this.#withZeros)
      yield advise`${has(this.#withZeros)} with leading zeros, first in record ${this.#withZeros.firstRecord}. The type ${type} drops the zeros, and text keeps them.`;
  }
}
