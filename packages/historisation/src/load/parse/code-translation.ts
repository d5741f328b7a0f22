import type { Transaction } from '@red/core';
import { defaultDomain } from '@red/core/internal';
import { loadTranslator, type RunHandle, recordUnmatched } from '@red/registry';
import type { Translate } from '../../delivery/column-reader.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { LoadPlan } from '../plan/load-plan.js';

export interface CodeTranslation {
  readonly translate: Translate;
  /** Translates without counting unmatched values. */
  readonly lookUp: Translate;
  readonly revisions: readonly string[];
  /** Stops counting unmatched values, before records are read a second time. */
  stopCounting(): void;
  /** Keeps the values of an erased person's record off the work list. */
  discard(fields: readonly unknown[]): void;
  /** Puts the unmatched values on the registry's work list. */
  record(tx: Transaction, run: RunHandle): Promise<void>;
}

/** A column that is wrongly declared as codes would otherwise put the whole table on the work list. */
const maxUnmatched = 10_000;

export async function openCodeTranslation(
  tx: Transaction,
  table: StoredTable,
  { domain, correction }: Pick<LoadPlan, 'domain' | 'correction'>,
): Promise<CodeTranslation> {
  const context = domain === defaultDomain ? undefined : domain;
  const categories = new Map<string, Awaited<ReturnType<typeof loadTranslator>>>();
  const unmatched = new Map<string, Map<string, number>>();
  for (const category of new Set(table.columns.flatMap(({ codes }) => codes ?? []))) {
    categories.set(category, await loadTranslator(tx, category, context));
    unmatched.set(category, new Map());
  }
  let counting = true;
  const lookUp: Translate = ({ codes = '' }, value) => {
    const category = categories.get(codes);
    // A correction starts from a row that was read, whose codes are canonical already.
    return correction && category?.isCode(value) ? value : category?.translate(value);
  };

  return {
    revisions: [...categories.values()].map(({ revision }) => revision),
    lookUp,
    translate(column, value) {
      const code = lookUp(column, value);
      const values = code === undefined && counting ? unmatched.get(column.codes ?? '') : undefined;
      if (values && (values.size < maxUnmatched || values.has(value)))
        values.set(value, (values.get(value) ?? 0) + 1);
      return code;
    },
    stopCounting() {
      counting = false;
    },
    discard(fields) {
      for (const values of unmatched.values()) for (const field of fields) values.delete(String(field));
    },
    async record(tx, run) {
      for (const [category, values] of unmatched) {
        if (values.size > 0) await recordUnmatched(tx, category, context, run, values);
      }
    },
  };
}
