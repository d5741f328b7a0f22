import { isDeepStrictEqual } from 'node:util';
import { type Database, RedError, type Table } from '@red/core';
import { advise, checkInput, remedy } from '@red/core/internal';
import {
  type Attribution,
  type GrantRecord,
  nameSchema,
  type SecurityStore,
  type Terms,
  withoutErasedValues,
} from '@red/historisation/internal';
import { actingUser } from '@red/registry/internal';
import { erasedKeysIn, withoutErasedKeys } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { admitRole } from './admit-role.js';
import { entitle } from './entitle.js';
import {
  attributionShape,
  checkGrantRequest,
  type GrantRequest,
  splitTarget,
  type Target,
  targetOf,
  targetShape,
} from './grant-request.js';
import { type GrantWarning, warningsOf } from './grant-warnings.js';
import { requireGrantables } from './grantables.js';
import type { KnownGrant } from './known-grant.js';
import { whileGranting, whileRevoking, withGrants } from './with-grants.js';

/** A grant as it was given. It has one of `table`, `mart` and `group`. */
export interface Grant extends Terms, Omit<GrantRecord, 'target' | 'terms'> {
  readonly table?: string;
  readonly mart?: string;
  readonly group?: string;
  /** Only in the result of `grant`, and only if there are any. */
  readonly warnings?: readonly GrantWarning[];
}

function show({ target, terms, ...record }: GrantRecord): Grant {
  const { kind, name } = splitTarget(target);
  return { ...record, [kind]: name, ...terms };
}

/**
 * Lets a role and its members see rows, from their next query on. Grants add up; giving the same again changes nothing.
 *
 * @example await grant(db, { role: 'north', table: customer, rows: { region: ['North'] }, reveal: ['balance'] });
 */
export function grant<const Given extends GrantRequest>(
  db: Database,
  request: Given & NoInfer<KnownGrant<Given>>,
): Promise<Grant>;
export async function grant(db: Database, request: GrantRequest): Promise<Grant> {
  const asked = checkGrantRequest(request);
  const { role, target } = asked;
  const { kind, name } = splitTarget(target);
  return whileGranting(db, [request.table], kind === 'table' ? [target] : [], async (store, tx) => {
    const relations = kind === 'group' ? (await store.groups()).get(name) : [target];
    if (!relations) {
      throw new RedError(
        'GROUP_NOT_FOUND',
        advise`There is no group ${JSON.stringify(name)}. Nothing was changed. Define it first, with ${remedy.call('defineTableGroup')}.`,
      );
    }
    const shapes = await requireGrantables(tx, relations);
    const author = asked.author ?? (await actingUser(tx));
    const redactor = await erasedKeysIn(tx, [asked.terms.rows, author, asked.reason]);
    const rows = await withoutErasedValues(tx, redactor, relations, asked.terms.rows);
    const terms = { ...asked.terms, rows };
    const by = redactor.json({ author, reason: asked.reason }, 'any');
    const entitlements = shapes.map((shape) => entitle(terms, shape, shapes));

    await store.secure(relations);
    await endOrphanedGrants(store, role);
    const active = await store.grants({ role, target, active: true });
    const record =
      active.find((each) => isDeepStrictEqual(each.terms, terms)) ??
      (await store.addGrant({ role, target, terms, ...by }));
    await store.entitle(record, entitlements, []);
    await admitRole(tx, role, relations);
    const warnings = await warningsOf(tx, record, shapes);
    return { ...show(record), ...(warnings.length > 0 && { warnings }) };
  });
}

/** Ends the grants of an earlier database role that had this name. */
async function endOrphanedGrants(store: SecurityStore, role: string): Promise<void> {
  const orphaned = await store.orphanedGrants();
  const ids = (await store.grants({ role, active: true })).flatMap(({ id }) => (orphaned.has(id) ? id : []));
  if (ids.length > 0) await store.endGrants(ids, { reason: 'Its role was dropped or renamed' });
}

/** Which grants `revoke` ends. */
export interface RevokeRequest extends Target, Attribution {
  readonly role: string;
  /** Ends only the grant with this id. */
  readonly id?: number | undefined;
}

/** Ends the grants that were given to a role on a table, a mart or a group, and returns them. */
export async function revoke(db: Database, request: RevokeRequest): Promise<Grant[]> {
  const schema = z.strictObject({
    role: nameSchema,
    id: z.int().optional(),
    ...targetShape,
    ...attributionShape,
  });
  const { role, id, author, reason, ...named } = checkInput(schema, request, 'The revocation');
  const target = targetOf(named);
  return whileRevoking(db, async (store, tx) => {
    const active = await store.grants({ role, target, active: true });
    const ids = active.map((each) => each.id).filter((each) => each === (id ?? each));
    await store.endGrants(
      ids,
      await withoutErasedKeys(tx, { author: author ?? (await actingUser(tx)), reason }),
    );
    return (await store.grants({ role, target })).filter((each) => ids.includes(each.id)).map(show);
  });
}

/** Which grants `listGrants` lists. Without a role or a target, all of them. */
export interface GrantSearch extends Target {
  readonly role?: string | undefined;
  /** Also lists revoked grants. */
  readonly history?: boolean | undefined;
}

/** Grants as they were given, oldest first. */
export async function listGrants(db: Database, search: GrantSearch = {}): Promise<Grant[]> {
  const schema = z.strictObject({
    role: nameSchema.optional(),
    history: z.boolean().optional(),
    ...targetShape,
  });
  const { role, history, ...named } = checkInput(schema, search, 'The search');
  const target = Object.values(named).some(Boolean) ? targetOf(named) : undefined;
  return (await withGrants(db, {}, (store) => store.grants({ role, target, active: !history }))).map(show);
}

/** Creates a table's PSV views and lookup indexes without granting anything. Its first grant does the same. */
export async function secureTable(db: Database, table: Table | string): Promise<void> {
  const relation = targetOf({ table: checkInput(targetShape.table, table, 'The table') });
  await whileGranting(db, [table], [relation], async (store, tx) => {
    await requireGrantables(tx, [relation]);
    await store.secure([relation]);
  });
}
