import type { Table, Transaction } from '@red/core';
import { defaultDomain } from '@red/core/internal';
import type { Translator } from '@red/registry';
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

const contextOf = (domain: string): string | undefined => (domain === defaultDomain ? undefined : domain);

/** By category, the translators for a table's columns of codes. */
export async function loadTranslators(
  tx: Transaction,
  { columns }: Table,
  domain: string,
): Promise<Map<string, Translator>> {
  const categories = [...new Set(columns.flatMap(({ codes }) => codes ?? []))];
  const translators = await Promise.all(
    categories.map((name) => loadTranslator(tx, name, contextOf(domain))),
  );
  return new Map(categories.map((name, index) => [name, translators[index] as Translator]));
}

export async function openCodeTranslation(
  tx: Transaction,
  table: StoredTable,
  { domain, isCanonical }: Pick<LoadPlan, 'domain' | 'isCanonical'>,
): Promise<CodeTranslation> {
  const categories = isCanonical ? new Map<string, Translator>() : await loadTranslators(tx, table, domain);
  const unmatched = new Map<string, Map<string, number>>();
  for (const category of categories.keys()) unmatched.set(category, new Map());
  let counting = true;
  const lookUp: Translate = ({ codes = '' }, value) =>
    isCanonical ? value : categories.get(codes)?.translate(value);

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
        if (values.size > 0) await recordUnmatched(tx, category, contextOf(domain), run, values);
      }
    },
  };
}
