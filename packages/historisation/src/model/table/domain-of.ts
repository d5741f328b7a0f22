import type { Table } from '@red/core';
import { advise, defaultDomain, invalidOptions, remedy } from '@red/core/internal';

/** Checks the `domain` option. It may be left out if the table has only one domain, or has the default one. */
export function domainOf({ name, domains }: Table, given: string | undefined): string {
  const names = domains.length > 0 ? domains.map((domain) => domain.name) : [defaultDomain];
  const domain = given ?? (names.length === 1 ? names[0] : defaultDomain);
  if (domain !== undefined && names.includes(domain)) return domain;
  throw invalidOptions(
    domains.length > 0
      ? advise`Set ${remedy.option('domain')} to one of the domains of table "${name}": ${names.join(', ')}`
      : `Table "${name}" declares no domains`,
  );
}
