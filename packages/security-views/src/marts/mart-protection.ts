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

/** The protections that a mart had `before` and lacks `after`. */
export function martWeakenings(
  before: StoredMart,
  after: StoredMart,
): { readonly protection: string; readonly column?: string }[] {
  const ofColumns = after.columns.flatMap((column) => {
    const earlier = before.columns.find(({ name }) => name === column.name);
    return (['personal', 'sensitive'] as const)
      .filter((setting) => earlier?.[setting] && !column[setting])
      .map((setting) => ({ protection: `"${setting}" on column "${column.name}"`, column: column.name }));
  });
  const { subject } = before;
  const losesSubject =
    subject && (subject.table !== after.subject?.table || subject.bsk !== after.subject.bsk);
  return [
    ...ofColumns,
    ...(losesSubject ? [{ protection: `the subject "${subject.bsk}" of table "${subject.table}"` }] : []),
    ...(after.inline && !before.inline
      ? [{ protection: "the separation of its SQL from readers' queries" }]
      : []),
  ];
}
