import type { Entitlement } from '../access/visible-row.js';
import type { Attribution, Terms } from '../grants/grant-request.js';

interface NewGrant extends Attribution {
  readonly role: string;
  readonly target: string;
  readonly terms: Terms;
}

export interface GrantRecord extends NewGrant {
  readonly id: number;
  readonly grantedAt: string;
  /** Unset while the grant stands. */
  readonly revoked?: (Attribution & { readonly at: string }) | undefined;
}

export interface HeldEntitlement extends Entitlement {
  readonly grant: number;
  readonly role: string;
  readonly relation: string;
}

interface GrantFilter {
  readonly role?: string | undefined;
  readonly target?: string | undefined;
  readonly standing?: boolean;
}

/** What grants need from storage, within one transaction. */
export interface SecurityStore {
  secured(): Promise<ReadonlySet<string>>;
  /** Gives those of the relations that lack them their secured views. */
  secure(relations: readonly string[]): Promise<void>;

  /** Oldest first. */
  grants(filter: GrantFilter): Promise<GrantRecord[]>;
  addGrant(grant: NewGrant): Promise<GrantRecord>;
  /** Their entitlements go with them. */
  endGrants(ids: readonly number[], by: Attribution): Promise<void>;
  /** The standing grants of database roles that were dropped or renamed since. They give nothing. */
  orphanedGrants(): Promise<ReadonlySet<number>>;

  /** In order of grant. Unset, those of all relations. */
  entitlements(relation?: string): Promise<HeldEntitlement[]>;
  /** Adds or replaces them, and lets the role query the views. */
  entitle(grant: GrantRecord, entitlements: readonly (Entitlement & { relation: string })[]): Promise<void>;
  disentitle(grant: number, relations: readonly string[]): Promise<void>;

  /** The relations of each group. */
  groups(): Promise<ReadonlyMap<string, readonly string[]>>;
  setGroup(name: string, relations: readonly string[] | undefined): Promise<void>;

  /** These roles, and those whose privileges they inherit. */
  rolesHeldBy(roles: readonly string[]): Promise<string[]>;
  /** The key of the hash mask. */
  secret(): Promise<Uint8Array>;
}
