import { RedError, type Transaction } from '@red/core';
import { domainSecrets } from '@red/surrogate-keys/internal';
import type { ErasureRule } from '../../model/records/privacy-records.js';
import { convertValue } from '../../model/table/convert-value.js';
import type { RetypedColumn } from '../../model/table/retyped-columns.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import type { Retyping } from './history-converter.js';
import type { UnfitValues } from './unfit-values.js';

/** Keeps later loads able to honour the table's erasures: they must recognise erased keys, and can store the replacements. */
export async function retypeErasures(
  tx: Transaction,
  { next: { name }, columns }: Retyping,
  unfit: UnfitValues,
): Promise<void> {
  const { ledger } = storageOf(tx);
  const changedKey = columns.find(mayChangeKeys);
  if (changedKey && (await ledger.erasedTables()).includes(name)) {
    const domains = await domainSecrets(tx);
    if (domains.some((domain) => domain.name === keyDomainOf(name) && domain.secret))
      throw hasErasedKeys(name, changedKey);
  }

  function converted(rule: Partial<ErasureRule> | undefined): ErasureRule['replace'] {
    const replace = { ...rule?.replace };
    let isChanged = false;
    for (const retyped of columns) {
      for (const known of [retyped.column.name, ...retyped.column.formerNames]) {
        const stored = Object.hasOwn(replace, known) ? replace[known] : undefined;
        if (typeof stored !== 'string') continue;
        const value = convertValue(stored, retyped);
        if (value === null || typeof value === 'string') replace[known] = value;
        else unfit.add(retyped, `that an erasure rule writes in place of a person's ${value.reason}`);
        isChanged = true;
      }
    }
    return isChanged ? replace : undefined;
  }
  const rule = (await ledger.rules()).get(name);
  const replace = converted(rule);
  if (replace) ledger.setRule(name, { ...rule, replace });
  for (const erasure of await ledger.erasures()) {
    const own = erasure.rules[name];
    const replace = converted(own);
    if (own && replace) ledger.save({ ...erasure, rules: { ...erasure.rules, [name]: { ...own, replace } } });
  }
}

/** These types write equal numbers as the same key. */
function mayChangeKeys({ inKey, from, to }: RetypedColumn): boolean {
  return inKey && ![from, to].every((type) => ['integer', 'bigint', 'numeric'].includes(type));
}

function hasErasedKeys(table: string, { column, to }: RetypedColumn): RedError {
  return new RedError(
    'INCOMPATIBLE_CHANGE',
    `The key column "${column.name}" of table "${table}" cannot become ${to}, because keys have been erased. Only ` +
      'digests of their text are left, so a load might not recognise them in the new type, and would store those ' +
      'people again. Nothing was changed. Keep its type, and add a computed column of the new one.',
  );
}
