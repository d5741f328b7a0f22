import type { Redactor, SearchedTable } from '@red/surrogate-keys/internal';
import type { AcceptedValues, Entitlement } from '../../model/access/entitlement.js';
import type { MaskLevel } from '../../model/table/secured-shape.js';

// @red/security-views decides what a grant means, and this package owns the tables that hold grants. That is because
// a loader without that package must still end the grants on a dropped table, and erase people from them.

/** Who gave or ended a grant, and why. */
export interface Attribution {
  readonly author?: string | undefined;
  readonly reason?: string | undefined;
}

/** What a grant says, with the names that the columns had when it was given. */
export interface Terms {
  readonly rows: AcceptedValues;
  readonly reveal: readonly string[];
  readonly mask: Readonly<Record<string, Exclude<MaskLevel, 'clear'>>>;
}

export interface NewGrant extends Attribution {
  readonly role: string;
  /** For example `psv.customer` (a table), `apv.revenue` (a mart) or `group.sales`. */
  readonly target: string;
  readonly terms: Terms;
}

export interface GrantRecord extends NewGrant {
  readonly id: number;
  readonly grantedAt: string;
  /** Unset while the grant is active. */
  readonly revoked?: (Attribution & { readonly at: string }) | undefined;
}

export interface EntitlementRecord extends Entitlement {
  readonly grant: number;
  readonly role: string;
  readonly relation: string;
}

/** Grants, table groups and the list of secured relations, within one transaction. */
export interface SecurityStore {
  /** The tables and marts that have secured views, such as `psv.customer`. */
  secured(): Promise<ReadonlySet<string>>;
  /** Adds relations to that list, and creates the secured views of the tables that are new in it. */
  secure(relations: readonly string[]): Promise<void>;
  /** Removes a dropped relation and ends its grants, so that they do not pass to a later one with the same name. */
  forget(relation: string): Promise<void>;

  /** Oldest first. With `active`, only those that have not been revoked. */
  grants(filter: Partial<Pick<NewGrant, 'role' | 'target'>> & { active?: boolean }): Promise<GrantRecord[]>;
  addGrant(grant: NewGrant): Promise<GrantRecord>;
  /** Also deletes their entitlements. */
  endGrants(ids: readonly number[], by: Attribution): Promise<void>;
  /** The active grants whose database role was dropped or renamed. They give nothing. */
  orphanedGrants(): Promise<ReadonlySet<number>>;

  /** In order of grant. Without `relation`, those of all relations. */
  entitlements(relation?: string): Promise<EntitlementRecord[]>;
  /** Adds or replaces a grant's entitlements, and deletes those that it has in the `removed` relations. */
  entitle(
    grant: GrantRecord,
    entitlements: readonly (Entitlement & { relation: string })[],
    removed: readonly string[],
  ): Promise<void>;

  /** The relations of each table group. */
  groups(): Promise<ReadonlyMap<string, readonly string[]>>;
  /** Without `relations`, deletes the group. */
  setGroup(name: string, relations: readonly string[] | undefined): Promise<void>;

  /** The key of the hash mask. */
  secret(): Promise<Uint8Array>;

  /**
   * Takes erased people out of all grants, revoked ones included. `tables` are those that had their rows. `keptValues`
   * decides which listed values stay in a grant on these relations.
   */
  redact(
    redactor: Redactor,
    tables: readonly string[],
    keptValues: (relations: readonly string[], lists: AcceptedValues) => Promise<AcceptedValues>,
  ): Promise<SearchedTable[]>;
}
