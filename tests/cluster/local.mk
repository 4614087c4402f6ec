# make check-cluster CLUSTER_FLAGS=22.05
check-cluster:
	$(srcdir)/tests/cluster/run $(CLUSTER_FLAGS)

.PHONY: check-cluster
