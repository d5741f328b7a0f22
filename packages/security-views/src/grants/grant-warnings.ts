import { isDeepStrictEqual } from 'node:util';
import type { Database, Remedy, Transaction } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { type Entitlement, heldEntitlements } from '@red/historisation/internal';
import type { Grantable } from './entitle.js';
import { splitTarget } from './grant-request.js';
import { grantables } from './grantables.js';
import { withGrants } from './with-grants.js';

/** Says that a grant is valid, but is unlikely to do what was meant. */
export interface GrantWarning {
  /** `ONLY_NULLS`: apart from the key, the reader sees NULL in every column. */
  readonly code: 'ONLY_NULLS';
  readonly message: string;
  /** What the message advises, for `reword`. */
  readonly remedies: readonly Remedy[];
}

interface GivenGrant {
  readonly id: number;
  readonly role: string;
}

const maxColumnsNamed = 5;

/** One warning for each of these tables or marts in which the grant leaves its reader nothing to see. */
export async function warningsOf(
  tx: Transaction,
  { id, role }: GivenGrant,
  shapes: Iterable<Grantable>,
): Promise<GrantWarning[]> {
  const held = await heldEntitlements(tx, [role]);
  return [...shapes].flatMap((shape) => {
    const here = held.filter(({ relation }) => relation === shape.relation);
    const own = here.find(({ grant }) => grant === id);
    const covering = here.filter((other) => own && coversRows(other, own));
    return own ? onlyNulls(role, shape, covering) : [];
  });
}

/** The same for a grant that was given earlier. Later grants may have revealed something in its rows. */
export function grantWarnings(db: Database, given: GivenGrant): Promise<GrantWarning[]> {
  return withGrants(db, {}, async (_store, tx) => warningsOf(tx, given, (await grantables(tx)).values()));
}

/** True if `other` gives at least the rows of `own`. */
function coversRows(other: Entitlement, own: Entitlement): boolean {
  return Object.entries(other.filters).every(([id, accepted]) => {
    const ours = own.filters[id];
    return Array.isArray(accepted) && Array.isArray(ours)
      ? ours.every((value) => accepted.includes(value))
      : isDeepStrictEqual(accepted, ours);
  });
}

function onlyNulls(role: string, shape: Grantable, entitlements: readonly Entitlement[]): GrantWarning[] {
  const shown = shape.columns.filter(({ hidden }) => !hidden);
  const seen = shown.filter(
    (column) => !column.protected || entitlements.some(({ sights }) => Object.hasOwn(sights, column.id)),
  );
  const unseen = shown.filter((column) => !seen.includes(column)).map(({ name }) => name);
  if (unseen.length === 0 || seen.some(({ inKey }) => !inKey)) return [];

  const { kind, name } = splitTarget(shape.relation);
  const named = unseen.slice(0, maxColumnsNamed);
  const reveal = remedy.phrased(
    `reveal: [${named.map((column) => `'${column}'`).join(', ')}]`,
    remedy.option('reveal', named.join(',')),
  );
  const sees = seen.length > 0 ? 'only the key, and NULL in every other column,' : 'only NULLs';
  const cause =
    kind === 'mart'
      ? "A mart's columns are sensitive unless its definition says otherwise"
      : 'Those columns are protected';
  const advice = advise`Role "${role}" will see ${sees} in the ${kind} "${name}". ${cause}. Name those that the role may see, as with ${reveal}.`;
  return [{ code: 'ONLY_NULLS', ...advice }];
}
