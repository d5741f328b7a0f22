import { randomBytes } from 'node:crypto';
import type { MemoryTransaction } from '@red/core';
import { redactorsInMemory, securedInMemory, withoutErasedValues } from '@red/historisation/internal';
import type { Redactor } from '@red/surrogate-keys/internal';
import { type Attribution, splitTarget } from '../../grants/grant-request.js';
import type { GrantRecord, HeldEntitlement, SecurityStore } from '../security-store.js';

/** Its parts are replaced, never changed, so that a rollback need only put the old ones back. */
interface State {
  secured: ReadonlySet<string>;
  grants: readonly GrantRecord[];
  entitlements: readonly HeldEntitlement[];
  groups: ReadonlyMap<string, readonly string[]>;
  readonly secret: Uint8Array;
}

function stateOf({ db }: MemoryTransaction): State {
  return db.slot('security-views', (): State => {
    securedInMemory(db).forget = forget;
    redactorsInMemory(db).set('grants', redact);
    const empty = { grants: [], entitlements: [], groups: new Map() };
    return { ...empty, secured: new Set(), secret: randomBytes(64) };
  });
}

function update(tx: MemoryTransaction, change: Partial<State>): void {
  const state = stateOf(tx);
  const before = { ...state };
  tx.onRollback(() => Object.assign(state, before));
  Object.assign(state, change);
}

function end(tx: MemoryTransaction, ids: readonly number[], by: Attribution): void {
  const { grants, entitlements } = stateOf(tx);
  const revoked = { at: new Date().toISOString(), ...by };
  update(tx, {
    grants: grants.map((grant) => (ids.includes(grant.id) ? { ...grant, revoked } : grant)),
    entitlements: entitlements.filter(({ grant }) => !ids.includes(grant)),
  });
}

function forget(tx: MemoryTransaction, relation: string): void {
  const { secured, grants, entitlements, groups } = stateOf(tx);
  const without = (relations: Iterable<string>): string[] =>
    [...relations].filter((each) => each !== relation);
  update(tx, {
    secured: new Set(without(secured)),
    entitlements: entitlements.filter((each) => each.relation !== relation),
    groups: new Map([...groups].map(([name, relations]) => [name, without(relations)])),
  });
  const ids = grants.filter(({ target, revoked }) => target === relation && !revoked).map(({ id }) => id);
  end(tx, ids, {});
}

/** What erasure does to the tables of grants on Postgres. */
async function redact(tx: MemoryTransaction, redactor: Redactor, tables: readonly string[]): Promise<void> {
  const state = stateOf(tx);
  const grants: GrantRecord[] = [];
  for (const grant of state.grants) {
    const { target, terms, revoked } = grant;
    const { kind, name } = splitTarget(target);
    const redacted = (text: string | undefined): string | undefined =>
      text && redactor.text(text, kind === 'table' && tables.includes(name) ? 'about' : 'any');
    const by = ({ author, reason }: Attribution): Attribution => ({
      author: redacted(author),
      reason: redacted(reason),
    });
    const relations = kind === 'group' ? (state.groups.get(name) ?? []) : [target];
    grants.push({
      ...grant,
      ...by(grant),
      terms: { ...terms, rows: await withoutErasedValues(tx, redactor, relations, terms.rows) },
      ...(revoked && { role: redactor.text(grant.role, 'shared'), revoked: { ...revoked, ...by(revoked) } }),
    });
  }
  const entitlements: HeldEntitlement[] = [];
  for (const each of state.entitlements)
    entitlements.push({
      ...each,
      filters: await withoutErasedValues(tx, redactor, [each.relation], each.filters),
    });
  update(tx, { grants, entitlements });
}

export function memoryStore(tx: MemoryTransaction): SecurityStore {
  const state = stateOf(tx);
  const others = (grant: number, relations: readonly string[]): HeldEntitlement[] =>
    state.entitlements.filter((each) => each.grant !== grant || !relations.includes(each.relation));

  return {
    secured: async () => state.secured,
    secure: async (relations) => update(tx, { secured: new Set([...state.secured, ...relations]) }),

    grants: async ({ role, target, standing }) =>
      structuredClone(
        state.grants.filter(
          (each) =>
            each.role === (role ?? each.role) &&
            each.target === (target ?? each.target) &&
            !(standing && each.revoked),
        ),
      ),

    async addGrant(grant) {
      const record = { ...grant, id: state.grants.length + 1, grantedAt: new Date().toISOString() };
      update(tx, { grants: [...state.grants, structuredClone(record)] });
      return record;
    },

    endGrants: async (ids, by) => end(tx, ids, by),
    orphanedGrants: async () => new Set(),

    entitlements: async (relation) =>
      state.entitlements
        .filter((each) => each.relation === (relation ?? each.relation))
        .sort((left, right) => left.grant - right.grant),

    async entitle({ id, role }, entitlements) {
      const kept = others(
        id,
        entitlements.map(({ relation }) => relation),
      );
      update(tx, { entitlements: [...kept, ...entitlements.map((each) => ({ ...each, grant: id, role }))] });
    },

    disentitle: async (grant, relations) => update(tx, { entitlements: others(grant, relations) }),

    groups: async () => state.groups,

    async setGroup(name, relations) {
      const groups = new Map(state.groups);
      if (relations) groups.set(name, relations);
      else groups.delete(name);
      update(tx, { groups });
    },

    rolesHeldBy: async (roles) => [...roles],
    secret: async () => state.secret,
  };
}
