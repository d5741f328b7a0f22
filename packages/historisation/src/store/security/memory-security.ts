import { randomBytes } from 'node:crypto';
import type { MemoryTransaction } from '@red/core';
import { deepCopy } from '@red/core/internal';
import { securedName } from '../../model/table/secured-table.js';
import type { Attribution, EntitlementRecord, GrantRecord, SecurityStore } from './security-store.js';

/** Its parts are replaced and never changed, so a rollback only has to put the old ones back. */
class State {
  secured: ReadonlySet<string> = new Set();
  grants: readonly GrantRecord[] = [];
  entitlements: readonly EntitlementRecord[] = [];
  groups: ReadonlyMap<string, readonly string[]> = new Map();
  readonly secret: Uint8Array = randomBytes(64);
}

export function memorySecurity(tx: MemoryTransaction): SecurityStore {
  const state = tx.db.slot('historisation/security', () => new State());

  function update(change: Partial<State>): void {
    const before = { ...state };
    tx.onRollback(() => Object.assign(state, before));
    Object.assign(state, change);
  }

  async function endGrants(ids: readonly number[], by: Attribution): Promise<void> {
    const revoked = { at: new Date().toISOString(), ...by };
    update({
      grants: state.grants.map((grant) => (ids.includes(grant.id) ? { ...grant, revoked } : grant)),
      entitlements: state.entitlements.filter(({ grant }) => !ids.includes(grant)),
    });
  }

  return {
    secured: async () => state.secured,
    secure: async (relations) => update({ secured: new Set([...state.secured, ...relations]) }),

    forget(relation) {
      const isOther = (each: string): boolean => each !== relation;
      update({
        secured: new Set([...state.secured].filter(isOther)),
        entitlements: state.entitlements.filter((each) => isOther(each.relation)),
        groups: new Map([...state.groups].map(([name, relations]) => [name, relations.filter(isOther)])),
      });
      const ids = state.grants
        .filter((each) => each.target === relation && !each.revoked)
        .map(({ id }) => id);
      return endGrants(ids, {});
    },

    grants: async ({ role, target, active }) =>
      state.grants
        .filter((each) => each.role === (role ?? each.role) && each.target === (target ?? each.target))
        .flatMap((each) => (active && each.revoked ? [] : deepCopy(each))),

    async addGrant(grant) {
      const record = { ...grant, id: state.grants.length + 1, grantedAt: new Date().toISOString() };
      update({ grants: [...state.grants, deepCopy(record)] });
      return record;
    },

    endGrants,
    orphanedGrants: async () => new Set(),

    entitlements: async (relation) =>
      state.entitlements
        .filter((each) => each.relation === (relation ?? each.relation))
        .sort((left, right) => left.grant - right.grant),

    async entitle({ id, role }, given, removed) {
      const replaced = new Set([...given.map(({ relation }) => relation), ...removed]);
      const kept = state.entitlements.filter((each) => each.grant !== id || !replaced.has(each.relation));
      update({ entitlements: [...kept, ...given.map((each) => ({ ...each, grant: id, role }))] });
    },

    groups: async () => state.groups,

    async setGroup(name, relations) {
      const groups = new Map(state.groups);
      if (relations) groups.set(name, relations);
      else groups.delete(name);
      update({ groups });
    },

    secret: async () => state.secret,

    async redact(redactor, tables, keptValues) {
      const grants: GrantRecord[] = [];
      for (const grant of state.grants) {
        const { target, terms, revoked } = grant;
        const kind = tables.map(securedName).includes(target) ? 'about' : 'any';
        const by = ({ author, reason }: Attribution): Attribution => ({
          author: author && redactor.user(author, kind),
          reason: reason && redactor.text(reason, kind),
        });
        const [, members = [target]] = [...state.groups].find(([name]) => target === `group.${name}`) ?? [];
        const rows = await keptValues(members, terms.rows);
        const role = revoked ? redactor.text(grant.role, 'shared') : grant.role;
        const ending = revoked && { revoked: { ...revoked, ...by(revoked) } };
        grants.push({ ...grant, ...by(grant), role, terms: { ...terms, rows }, ...ending });
      }
      const entitlements: EntitlementRecord[] = [];
      for (const each of state.entitlements)
        entitlements.push({ ...each, filters: await keptValues([each.relation], each.filters) });
      update({ grants, entitlements });
      return [];
    },
  };
}
