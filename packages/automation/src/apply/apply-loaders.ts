import { setLoaderPrivileges } from '../storage/postgres/loader-privileges.js';
import type { ApplyContext } from './planned-change.js';

/** Call it before the grants are given: they restore what a former loader still needs as a reader. */
export async function revokeFormerLoaders({ db, warehouse, managed, step }: ApplyContext): Promise<void> {
  if (db.kind === 'memory') return;
  for (const name of managed.loaders.filter((role) => !warehouse.loaders.includes(role))) {
    await step(async () => {
      if ((await setLoaderPrivileges(db, name, 'revoke')) !== 'changed') return undefined;
      const summary = `Take a loader's privileges from role "${name}"`;
      return { kind: 'loader', name, action: 'remove', summary };
    });
  }
}

/** Call it after every step that creates objects, so that the privileges cover them all. */
export async function grantLoaders({ db, warehouse, managed, step, note }: ApplyContext): Promise<void> {
  for (const name of warehouse.loaders) {
    await step(async () => {
      const outcome = db.kind === 'postgres' ? await setLoaderPrivileges(db, name, 'grant') : 'no role';
      if (outcome === 'no role')
        note(`The database has no role "${name}". Create it and apply again to make it a loader.`);
      if (outcome !== 'changed') return undefined;
      const summary = `Give role "${name}" the privileges that it lacks as a loader`;
      return { kind: 'loader', name, action: managed.loaders.includes(name) ? 'change' : 'create', summary };
    });
  }
}
