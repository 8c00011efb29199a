pragma journal_mode = wal;
create table numbers(n integer primary key, name text);
with recursive counted(n) as (select 1 union all select n + 1 from counted where n < 5000)
insert into numbers select n, hex(n * 7919 % 5003) from counted;
create index by_name on numbers(name);
select substr(name, 1, 2), count(*), sum(n) from numbers group by 1;
