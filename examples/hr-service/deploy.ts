import { trackTable } from '@red/audit';
import { apply } from '@red/automation';
import { connect } from '@red/core';
import { defineSubject, linkTable } from '@red/gdpr';
import pg from 'pg';
import { type Employee, warehouseOf } from './employee.js';

/** The first step of each release, as the owner. The processes of the release before go on meanwhile. */
export async function deploy(owner: pg.Pool, applicationRole: string, employee: Employee): Promise<void> {
  await owner.query(`
    create table if not exists account (id text primary key, tenant text not null, role text not null, email text not null);
    create table if not exists approval (
      tenant text, id text, run integer not null, account text references account, primary key (tenant, id));
    create table if not exists erasure_request (account text primary key references account on delete cascade);
    grant select, insert on account, approval, erasure_request to ${pg.escapeIdentifier(applicationRole)}`);

  const db = await connect(owner);
  await trackTable(db, 'public.account');
  await trackTable(db, 'public.approval');
  await defineSubject(db, 'public.account', { personal: ['email'] });
  await linkTable(db, 'public.approval', {
    subject: 'public.account',
    columns: ['account'],
    action: 'detach',
  });
  await apply(db, warehouseOf(employee, [applicationRole]));
  await db.close();
}
