import type { StoredMart } from '@red/historisation/internal';
import type { Mart } from './define-mart.js';

/**
 * Adds to a definition the protection that the stored mart has and the definition lacks. With `mayWeaken`, a protection
 * that the definition turns off explicitly stays off. `columnNames` are the columns that its SQL gives.
 */
export function keepMartProtection(
  stored: StoredMart,
  given: Mart,
  columnNames: readonly string[],
  mayWeaken: boolean,
): Mart {
  const declared = new Map(Object.entries(given.columns));
  for (const before of stored.columns.filter(({ name }) => columnNames.includes(name))) {
    const { personal, sensitive } = declared.get(before.name) ?? { personal: false, sensitive: true };
    const turnedOff = mayWeaken && given['~turnedOff']?.includes(before.name);
    declared.set(before.name, {
      ...declared.get(before.name),
      personal: personal || (before.personal && !turnedOff),
      sensitive: sensitive || (before.sensitive && !mayWeaken),
    });
  }
  return {
    ...given,
    columns: Object.fromEntries(declared),
    subject: mayWeaken ? (given.subject ?? stored.subject) : (stored.subject ?? given.subject),
    inline: given.inline && (mayWeaken || stored.inline),
  };
}

type Weakening = { readonly protection: string; readonly column?: string };

/** The protections that a mart had `before` and lacks `after`. */
export function martWeakenings(before: StoredMart, after: StoredMart): Weakening[] {
  const lost: Weakening[] = [];
  for (const column of after.columns) {
    const earlier = before.columns.find(({ name }) => name === column.name);
    for (const setting of ['personal', 'sensitive'] as const)
      if (earlier?.[setting] && !column[setting])
        lost.push({ protection: `"${setting}" on column "${column.name}"`, column: column.name });
  }
  const { subject } = before;
  if (subject && (subject.table !== after.subject?.table || subject.bsk !== after.subject.bsk))
    lost.push({ protection: `the subject "${subject.bsk}" of table "${subject.table}"` });
  if (after.inline && !before.inline)
    lost.push({ protection: "the separation of its SQL from readers' queries" });
  return lost;
}
