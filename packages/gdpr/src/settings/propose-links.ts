import type { TableName } from '@red/audit';
import {
  columnRules,
  type ForeignKey,
  foreignKeysTo,
  isKeyOf,
  labelOf,
  readFieldColumns,
} from '@red/audit/internal';
import type { Database } from '@red/core';
import { type StoredLink, storedLinks } from '@red/historisation/internal';
import { withTracking } from '../subjects/subject-table.js';
import { isFreeText } from './added-columns.js';

/** A link that a foreign key suggests. Review it, and pass `table` and `link` to `linkTable`. */
export interface ProposedLink {
  readonly table: string;
  readonly link: {
    readonly subject: string;
    readonly columns: readonly string[];
    /** `undecided` if the rows could also be somebody's by another key or link. `linkTable` refuses that. */
    readonly action: 'delete' | 'anonymise' | 'detach' | 'undecided';
    /** A guess: the columns that can hold any text or document, other than keys. */
    readonly personal: readonly string[];
  };
  readonly foreignKey: string;
  /** `untracked` needs `trackTable` first. */
  readonly status: 'linked' | 'unlinked' | 'untracked';
  /** False if no index starts with the columns, so that an erasure reads the whole table. */
  readonly indexed: boolean;
}

/** The links that lead to a table of people by the foreign keys, parents first. It changes nothing. */
export async function proposeLinks(db: Database, table: TableName): Promise<ProposedLink[]> {
  return (await withTracking(db)).transaction(async (tx) => {
    const root = await labelOf(tx, table);
    const stored = await storedLinks(tx);
    const people = [...new Set([root, ...stored.flatMap((link) => (link.isSubject ? link.table : []))])];
    const keys = await foreignKeysTo(tx, people);
    const owning = owningKeys(people, keys, stored);
    const proposed: ProposedLink[] = [];
    const reached = new Set([root]);
    for (const parent of reached) {
      for (const key of keys.filter((each) => each.parent === parent)) {
        const linked = stored.find((link) => follows(link, key));
        const action = linked?.rule.action ?? (key.table === root ? 'detach' : actionOf(key, owning, stored));
        if (action !== 'detach') reached.add(key.table);
        const settled = [
          ...(await readFieldColumns(tx, key.table)),
          ...keys.flatMap((each) => (each.table === key.table ? each.columns : [])),
          ...stored.flatMap((link) => (link.table === key.table ? (link.kept ?? []) : [])),
        ];
        // A NOT NULL column with a check is mostly a status.
        const guess = (await columnRules(tx, key.table)).filter(
          (column) =>
            isFreeText(column) &&
            !(column.isConstrained && column.required) &&
            !settled.includes(column.name),
        );
        const personal = linked?.personal ?? (action === 'detach' ? [] : guess.map((column) => column.name));
        const unlinked = key.tracking === 'none' ? 'untracked' : 'unlinked';
        proposed.push({
          table: key.table,
          link: { subject: parent, columns: key.columns, action, personal },
          foreignKey: key.name,
          status: linked ? 'linked' : unlinked,
          indexed: key.indexed,
        });
      }
    }
    return proposed;
  });
}

function follows({ table, columns, parent, subjectColumns = [] }: StoredLink, key: ForeignKey): boolean {
  return (
    parent !== undefined &&
    isKeyOf({ table, columns, parent: { table: parent, columns: subjectColumns } }, key)
  );
}

/** The keys that could make a row somebody's: they lead to a table of people, and no link on the way detaches. */
function owningKeys(
  people: readonly string[],
  keys: readonly ForeignKey[],
  stored: readonly StoredLink[],
): ForeignKey[] {
  const open = keys.filter(
    (key) => !stored.some((link) => link.rule.action === 'detach' && follows(link, key)),
  );
  const owned = new Set(people);
  for (const parent of owned) for (const key of open) if (key.parent === parent) owned.add(key.table);
  return open.filter(({ parent }) => owned.has(parent));
}

/** A schema does not tell a claim's claimant from its approver, so only a table's one way to a person gets an action. */
function actionOf(
  key: ForeignKey,
  owning: readonly ForeignKey[],
  stored: readonly StoredLink[],
): ProposedLink['link']['action'] {
  const hasRival =
    owning.some((each) => each !== key && each.table === key.table) ||
    stored.some((link) => link.table === key.table && link.rule.action !== 'detach');
  if (hasRival) return 'undecided';
  return key.onDelete === 'cascade' ? 'delete' : 'anonymise';
}
