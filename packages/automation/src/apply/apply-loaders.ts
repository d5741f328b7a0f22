import { setLoaderPrivileges } from '../storage/postgres/loader-privileges.js';
import type { Reconciliation } from './planned-change.js';

/** It comes before the grants, which give back what such a role needs as a reader. */
export async function dismissLoaders({ db, warehouse, managed, step }: Reconciliation): Promise<void> {
  for (const name of managed.loaders.filter((role) => !warehouse.loaders.includes(role))) {
    await step(async () =>
      db.kind === 'postgres' && (await setLoaderPrivileges(db, name, 'revoke')) === 'changed'
        ? {
            kind: 'loader',
            name,
            action: 'remove',
            summary: `Take a loader's privileges from role "${name}"`,
          }
        : undefined,
    );
  }
}

/** It comes after all that creates objects. */
export async function admitLoaders({ db, warehouse, managed, step, note }: Reconciliation): Promise<void> {
  for (const name of warehouse.loaders) {
    await step(async () => {
      const outcome = db.kind === 'postgres' ? await setLoaderPrivileges(db, name, 'grant') : 'no role';
      if (outcome === 'no role')
        note(`The database has no role "${name}". Create it and apply again to make it a loader.`);
      if (outcome !== 'changed') return undefined;
      const action = managed.loaders.includes(name) ? 'change' : 'create';
      return {
        kind: 'loader',
        name,
        action,
        summary: `Give role "${name}" the privileges that it lacks as a loader`,
      };
    });
  }
}
