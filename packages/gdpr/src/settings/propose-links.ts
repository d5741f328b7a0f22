import type { TableName } from '@red/audit';
import {
  type ColumnRules,
  columnRules,
  type ForeignKey,
  foreignKeysTo,
  isKeyOf,
  labelOf,
  readFieldColumns,
} from '@red/audit/internal';
import type { Database } from '@red/core';
import { linksBelow, storedLinks } from '@red/historisation/internal';
import { withTracking } from '../subjects/subject-table.js';

/** A link that a foreign key suggests. Review it, and pass `table` and `link` to `linkTable`. */
export interface ProposedLink {
  readonly table: string;
  readonly link: {
    readonly subject: string;
    readonly columns: readonly string[];
    readonly action: 'delete' | 'anonymise' | 'detach';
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
    const name = stored.find((link) => link.isSubject && link.table === root)?.subject ?? root;
    const present = linksBelow(name, stored, []);
    const keys = await foreignKeysTo(tx, [root]);
    const proposed: ProposedLink[] = [];
    const reached = new Set([root]);
    for (const parent of reached) {
      for (const key of keys.filter((each) => each.parent === parent)) {
        const linked = present.find((link) => isKeyOf(link, key));
        const action = linked?.stored.rule.action ?? actionOf(key, root, keys);
        if (action !== 'detach') reached.add(key.table);
        const settled = [
          ...(await readFieldColumns(tx, key.table)),
          ...keys.flatMap((each) => (each.table === key.table ? each.columns : [])),
        ];
        const guess = (await columnRules(tx, key.table)).filter(
          (column) => mayBePersonal(column) && !settled.includes(column.name),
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

/**
 * The rows of the subjects' table are other people. So a row is likely to be if this key is optional and another is not,
 * as a claim is its claimant's and not its approver's. Of several keys to one table, the first names the owner.
 */
function actionOf(key: ForeignKey, root: string, all: readonly ForeignKey[]): ProposedLink['link']['action'] {
  if (key.table === root) return 'detach';
  if (key.onDelete === 'cascade') return 'delete';
  const siblings = all.filter((each) => each.table === key.table && each.parent !== each.table);
  const owning = siblings.filter((each) => each.required || each.onDelete === 'cascade');
  const candidates = owning.length > 0 ? owning : siblings;
  const toParent = candidates.filter(({ parent }) => parent === key.parent);
  const first = toParent.find(({ onDelete }) => onDelete === 'cascade') ?? toParent[0];
  return first === key ? 'anonymise' : 'detach';
}

function mayBePersonal({ category, base, isKey, isConstrained, required }: ColumnRules): boolean {
  const isFree =
    category === 'S' || ['json', 'jsonb', 'xml', 'bytea', 'inet', '_text', '_varchar'].includes(base);
  // A NOT NULL column with a check is mostly a status.
  return isFree && !isKey && !(isConstrained && required);
}
