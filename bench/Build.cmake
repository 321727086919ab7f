baton_program(baton-load bench/load USES baton_client CLI11::CLI11)
baton_program(baton-disk-limit bench/disk_limit USES baton_base RocksDB::rocksdb-shared CLI11::CLI11)
