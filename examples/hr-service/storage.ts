import type { Database } from '@red/core';

/** Somebody who can log in. */
export interface Account {
  readonly id: string;
  readonly tenant: string;
  readonly role: 'hr' | 'member';
  readonly email: string;
}

interface ListOptions {
  readonly title?: string | undefined;
  /** The last id of the page before. */
  readonly after?: string | undefined;
  readonly size: number;
}

interface ListedEmployee {
  readonly id: string;
  readonly name: string | null;
  readonly title: string | null;
  readonly salary: number | null;
}

/** One request's transaction, stamped with its user: RED's handle, and the application's own data beside it. */
export interface Work {
  readonly red: Database;
  /** Books a change of pay under the number of its approval. False if that approval has been used before. */
  useApproval(approval: string, run: number): Promise<boolean>;
  /** Today's employees, as far as the user may see them. */
  list(options: ListOptions): Promise<ListedEmployee[]>;
  /** Ends the user's login at once. On a server, a worker then erases them. */
  deleteAccount(): Promise<void>;
}

export interface Storage {
  readonly db: Database;
  /** The application's own tables that the activity feed shows. */
  readonly trackedTables: readonly string[];
  addAccount(account: Account): Promise<void>;
  account(id: string): Promise<Account | undefined>;
  /** The ids of a tenant's accounts. */
  accountsOf(tenant: string): Promise<string[]>;
  transaction<T>(user: Account, work: (work: Work) => Promise<T>): Promise<T>;
}

/** An account as RED's grants see it. */
export function readerOf({ id, tenant, role }: Account): {
  roles: string[];
  attributes: Record<string, string>;
} {
  return { roles: [role], attributes: { tenant, account: id } };
}
