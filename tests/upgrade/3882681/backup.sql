BEGIN TRANSACTION;
CREATE TABLE alarms (
	id VARCHAR NOT NULL, 
	message VARCHAR NOT NULL, 
	CONSTRAINT pk_alarms PRIMARY KEY (id)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE attempts (
	id VARCHAR NOT NULL, 
	tpu_id VARCHAR, 
	job_id VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	zone VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	node_names TEXT NOT NULL, 
	phase VARCHAR NOT NULL, 
	outcome VARCHAR, 
	message VARCHAR, 
	adopted BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	probe_until DATETIME, 
	admitted_at DATETIME, 
	ready_at DATETIME, 
	removing_since DATETIME, 
	closed_at DATETIME, 
	uid VARCHAR, 
	seen TEXT, 
	missing BOOLEAN NOT NULL, 
	digest VARCHAR, 
	revision INTEGER NOT NULL, 
	read_at DATETIME, 
	busy BOOLEAN NOT NULL, 
	sent_at DATETIME, 
	unanswered INTEGER NOT NULL, 
	name_taken BOOLEAN NOT NULL, 
	operation_id VARCHAR, 
	failures INTEGER NOT NULL, 
	last_answer VARCHAR, 
	retry_at DATETIME, 
	price FLOAT, 
	billed_nodes INTEGER NOT NULL, 
	billed_since DATETIME, 
	cost FLOAT, 
	CONSTRAINT pk_attempts PRIMARY KEY (id), 
	CONSTRAINT fk_attempts_tpu_id FOREIGN KEY(tpu_id) REFERENCES tpus (id) ON DELETE SET NULL
);
INSERT INTO "attempts" VALUES('att_06ba96d2842433e61a441c','tpu_06ba96d284241a42485e3a','job_06ba96d284241af728b4fa','demo','us-east5-b','node','ready-6936l0','["ready-6936l0"]','live',NULL,NULL,0,'2030-01-07 09:00:00.000051',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,NULL,'663723263079219207','{"uid":"663723263079219207","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","team":"nlp","tpuyard-attempt":"att_06ba96d2842433e61a441c"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000052Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/ready-6936l0","state":"READY","endpoints":[{"ip_address":"10.4.202.141","port":8470,"external_ip":"203.0.113.122"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["663723263079219207"],"failure":null,"ended_by_user":false}',0,'45c3dfa08961cd90',3,NULL,0,'2030-01-07 09:00:00.000051',0,0,'op_06ba96d2842435d9b8a714',0,NULL,NULL,10.0,1,'2030-01-07 09:00:30.000132',0.0);
INSERT INTO "attempts" VALUES('att_06ba96d2842436f77383c1','tpu_06ba96d284241c82e2e662','job_06ba96d284241c7c65c1e5','demo','us-east5-b','queued_resource','slices-yqdpv6','["slices-yqdpv6-0","slices-yqdpv6-1"]','live',NULL,NULL,0,'2030-01-07 09:00:00.000054',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,NULL,'2030-01-07T09:00:00.000055Z','{"uid":"2030-01-07T09:00:00.000055Z","state":"ACTIVE","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06ba96d2842436f77383c1"},"accelerator_type":"v6e-16","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000055Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/slices-yqdpv6-0","state":"READY","endpoints":[{"ip_address":"10.229.140.13","port":8470,"external_ip":"203.0.113.244"},{"ip_address":"10.229.140.14","port":8470,"external_ip":"203.0.113.245"},{"ip_address":"10.229.140.15","port":8470,"external_ip":"203.0.113.246"},{"ip_address":"10.229.140.16","port":8470,"external_ip":"203.0.113.247"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null},{"name":"projects/demo/locations/us-east5-b/nodes/slices-yqdpv6-1","state":"READY","endpoints":[{"ip_address":"10.14.15.68","port":8470,"external_ip":"203.0.113.125"},{"ip_address":"10.14.15.69","port":8470,"external_ip":"203.0.113.126"},{"ip_address":"10.14.15.70","port":8470,"external_ip":"203.0.113.127"},{"ip_address":"10.14.15.71","port":8470,"external_ip":"203.0.113.128"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["1190610066185650209","2617451267160539170"],"failure":null,"ended_by_user":false}',0,'ccdc762f1b73a1c1',3,NULL,0,'2030-01-07 09:00:00.000054',0,0,'op_06ba96d28424388d723104',0,NULL,NULL,20.0,2,'2030-01-07 09:00:30.000132',0.0);
INSERT INTO "attempts" VALUES('att_06ba96d2842439b83e90ec','tpu_06ba96d284241e67a9c378','job_06ba96d284241eeb1167b3','demo','us-central1-b','v1_node','v1-r5j2ta','["v1-r5j2ta"]','live',NULL,NULL,0,'2030-01-07 09:00:00.000057',NULL,NULL,'2030-01-07 09:00:10.000094',NULL,NULL,'2030-01-07T09:00:00.000058Z','{"uid":"2030-01-07T09:00:00.000058Z","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","tpuyard-owner":"alice","lab":"north","tpuyard-attempt":"att_06ba96d2842439b83e90ec"},"accelerator_type":"v3-8","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000058Z","nodes":[{"name":"projects/demo/locations/us-central1-b/nodes/v1-r5j2ta","state":"READY","endpoints":[{"ip_address":"10.220.28.23","port":8470,"external_ip":null}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":[""],"failure":null,"ended_by_user":false}',0,'dbed4c17ecac3c1f',3,NULL,0,'2030-01-07 09:00:00.000057',0,0,'op_06ba96d284243bd71037d1',0,NULL,NULL,NULL,1,'2030-01-07 09:00:10.000094',0.0);
INSERT INTO "attempts" VALUES('att_06ba96d284243c3e70f16a','tpu_06ba96d2842420c8a70639','job_06ba96d2842420d4713d60','demo','us-east5-b','node','running-o3yar5','["running-o3yar5"]','live',NULL,NULL,0,'2030-01-07 09:00:00.000060',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,NULL,'91524645731172365','{"uid":"91524645731172365","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06ba96d284243c3e70f16a"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000061Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/running-o3yar5","state":"READY","endpoints":[{"ip_address":"10.41.46.45","port":8470,"external_ip":"203.0.113.108"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["91524645731172365"],"failure":null,"ended_by_user":false}',0,'c881ee8e1ca80657',37,NULL,0,'2030-01-07 09:00:00.000060',0,0,'op_06ba96d284243ebaf3897a',0,NULL,NULL,10.0,1,'2030-01-07 09:00:30.000132',0.0);
INSERT INTO "attempts" VALUES('att_06ba96d284243fcd9d2b7d','tpu_06ba96d28424224da5e709','job_06ba96d2842422f7c1bd87','demo','us-east5-b','node','protected-l5gui8','["protected-l5gui8"]','live',NULL,NULL,0,'2030-01-07 09:00:00.000063',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,NULL,'2432595341393002511','{"uid":"2432595341393002511","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","keep":"no","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06ba96d284243fcd9d2b7d"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000064Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/protected-l5gui8","state":"READY","endpoints":[{"ip_address":"10.80.147.22","port":8470,"external_ip":"203.0.113.177"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["2432595341393002511"],"failure":null,"ended_by_user":false}',0,'5675d9bbfadab8b8',3,NULL,0,'2030-01-07 09:00:00.000063',0,0,'op_06ba96d28424418b0163c1',0,NULL,NULL,10.0,1,'2030-01-07 09:00:30.000132',0.0);
INSERT INTO "attempts" VALUES('att_06ba96d28424428d1fd9b7','tpu_06ba96d28424247a024204','job_06ba96d28424245ba91faf','demo','us-east5-b','node','replaced-qcls7d','["replaced-qcls7d"]','closed','preempted',NULL,0,'2030-01-07 09:00:00.000066',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,'2030-01-08 09:20:50.001777','1920664334741012497',NULL,1,'absent',13,'2030-01-08 09:20:50.001775',1,'2030-01-08 09:20:30.001757',0,0,'op_06baab39abda5fe8ec01b3',0,NULL,NULL,NULL,0,NULL,NULL);
INSERT INTO "attempts" VALUES('att_06ba96d2842445966e1277','tpu_06ba96d28424269558867f','job_06ba96d2842426e443df78','demo','us-east5-b','node','stopped-zt3t8v','["stopped-zt3t8v"]','live',NULL,NULL,0,'2030-01-07 09:00:00.000069',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,NULL,'3768921899099226131','{"uid":"3768921899099226131","state":"STOPPED","condition":"stopped","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06ba96d2842445966e1277"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000070Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/stopped-zt3t8v","state":"STOPPED","endpoints":[{"ip_address":"10.230.127.166","port":8470,"external_ip":"203.0.113.249"}],"health":null,"health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["3768921899099226131"],"failure":null,"ended_by_user":false}',0,'423afe57d046a1a2',14,'2030-01-07 09:02:10.000189',0,'2030-01-07 09:00:00.000069',0,0,'op_06ba96d284244749a3e80e',0,NULL,NULL,10.0,0,NULL,2.77777927777777766671e-01);
INSERT INTO "attempts" VALUES('att_06ba96d28424482fcd81b5','tpu_06ba96d2842428e87a1613','job_06ba96d284242837ebdcd9','demo','us-east5-b','node','deleted-qvnukg','["deleted-qvnukg"]','closed','requested',NULL,0,'2030-01-07 09:00:00.000072',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,'2030-01-07 09:02:10.000194','2831135341480509461',NULL,1,'absent',12,'2030-01-07 09:02:10.000192',1,'2030-01-07 09:02:00.000180',0,0,'op_06ba96d9ab32b68b53031d',0,NULL,NULL,10.0,0,NULL,0.27777795);
INSERT INTO "attempts" VALUES('att_06ba96d284244bec62b2c8','tpu_06ba96d284242a81332876','job_06ba96d284242a23a7711a','demo','us-east5-b','node','released-wxrd15','["released-wxrd15"]','closed','released',NULL,0,'2030-01-07 09:00:00.000075',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,'2030-01-07 09:02:00.000163','2648890188490604567',NULL,0,'7866429f78c18671',3,NULL,1,'2030-01-07 09:00:00.000075',0,0,'op_06ba96d284244d09e469e6',0,NULL,NULL,10.0,0,NULL,2.50000086111111130549e-01);
INSERT INTO "attempts" VALUES('att_06ba96d284244e468ff53d','tpu_06ba96d284242c48268673','job_06ba96d284242c23c6612f','demo','us-east5-b','node','updating-467toz','["updating-467toz"]','live',NULL,NULL,0,'2030-01-07 09:00:00.000078',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,NULL,'3268771816730001433','{"uid":"3268771816730001433","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06ba96d284244e468ff53d"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000079Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/updating-467toz","state":"READY","endpoints":[{"ip_address":"10.2.166.12","port":8470,"external_ip":"203.0.113.39"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["3268771816730001433"],"failure":null,"ended_by_user":false}',0,'ab0a8a4b6df3ff34',8,'2030-01-08 09:24:00.001927',1,'2030-01-07 09:00:00.000078',0,0,'op_06ba96d284245085940927',0,NULL,'2030-01-08 09:24:16.882482',10.0,1,'2030-01-07 09:00:30.000132',0.0);
INSERT INTO "attempts" VALUES('att_06ba96d284245173581a81','tpu_06ba96d284242ec17c6279','job_06ba96d284242e1846d424','demo','us-east5-b','node','stopping-346v8u','["stopping-346v8u"]','live',NULL,NULL,0,'2030-01-07 09:00:00.000081',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,NULL,'3469170065708941339','{"uid":"3469170065708941339","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06ba96d284245173581a81"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000082Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/stopping-346v8u","state":"READY","endpoints":[{"ip_address":"10.247.203.88","port":8470,"external_ip":"203.0.113.253"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["3469170065708941339"],"failure":null,"ended_by_user":false}',0,'1a61e63808782161',8,'2030-01-08 09:24:00.001932',1,'2030-01-07 09:00:00.000081',0,0,'op_06ba96d28424537e1ea9c5',0,NULL,'2030-01-08 09:24:17.045602',10.0,1,'2030-01-07 09:00:30.000132',0.0);
INSERT INTO "attempts" VALUES('att_06ba96d28424547c879b74','tpu_06ba96d28424309e4d6e3c','job_06ba96d2842430cca5a5a1','demo','us-east5-b','node','deleting-x972cw','["deleting-x972cw"]','removing','requested',NULL,0,'2030-01-07 09:00:00.000084',NULL,NULL,'2030-01-07 09:00:30.000132','2030-01-08 09:24:00.001926',NULL,'1933505690794459165','{"uid":"1933505690794459165","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06ba96d28424547c879b74"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000085Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/deleting-x972cw","state":"READY","endpoints":[{"ip_address":"10.49.46.127","port":8470,"external_ip":"203.0.113.250"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["1933505690794459165"],"failure":null,"ended_by_user":false}',0,'be5b4eb0dbbce048',8,'2030-01-08 09:24:00.001937',1,'2030-01-08 09:24:00.001939',0,0,'op_06baab46303395c6f00933',0,NULL,'2030-01-08 09:24:40.001941',10.0,1,'2030-01-07 09:00:30.000132',0.0);
INSERT INTO "attempts" VALUES('att_06ba96d2842457cb69ca38','tpu_06ba96d284243240212ef7','job_06ba96d2842432fcbd04c3','demo','us-east5-b','node','ruled-yesterday-w4i0eh','["ruled-yesterday-w4i0eh"]','closed','cleanup_rule',NULL,0,'2030-01-07 09:00:00.000087',NULL,NULL,'2030-01-07 09:00:30.000132',NULL,'2030-01-07 09:30:10.000719','2293654483273515039',NULL,1,'absent',12,'2030-01-07 09:30:10.000717',1,'2030-01-07 09:30:00.000703',0,0,'op_06ba973dcdf8c111ebcd49',0,NULL,NULL,10.0,0,NULL,4.944446075);
INSERT INTO "attempts" VALUES('att_06ba96d9ab329d5ec17dbe','tpu_06ba96d9ab329d64264cd5','job_06ba96d9ab329d176ea1b1','demo','us-east5-b','node','adopted','["adopted"]','live',NULL,NULL,1,'2030-01-07 09:02:00.000157',NULL,NULL,'2030-01-07 09:02:00.000157',NULL,NULL,'3525536693186723845','{"uid":"3525536693186723845","state":"READY","condition":"ready","labels":{},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-07T09:00:00.000050Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/adopted","state":"READY","endpoints":[{"ip_address":"10.56.241.128","port":8470,"external_ip":null}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["3525536693186723845"],"failure":null,"ended_by_user":false}',0,'a0b0762c3475db70',2,NULL,0,NULL,0,0,NULL,0,NULL,NULL,10.0,1,'2030-01-07 09:02:00.000157',0.0);
INSERT INTO "attempts" VALUES('att_06ba96d9ab32a6ccfdba9b','tpu_06ba96d9ab329b9371a71f','job_06ba96d9ab329b1ea45cd6','demo','us-east5-b','node','failed-ba8geh','["failed-ba8geh"]','closed','rejected','Unknown runtime.',0,'2030-01-07 09:02:00.000166',NULL,NULL,NULL,NULL,'2030-01-07 09:02:00.000168',NULL,NULL,0,NULL,2,NULL,1,'2030-01-07 09:02:00.000166',0,0,NULL,0,NULL,NULL,10.0,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab1b45ddf891dc59ef','tpu_06baab1b45ddf34d125e7f','job_06baab1b45ddf359acdd98','demo','us-east5-b','node','expiring-zoj6q6','["expiring-zoj6q6"]','live',NULL,NULL,0,'2030-01-08 09:12:00.001528',NULL,NULL,'2030-01-08 09:12:10.001543',NULL,NULL,'4419708574872109094','{"uid":"4419708574872109094","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06baab1b45ddf891dc59ef"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-08T09:12:00.001529Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/expiring-zoj6q6","state":"READY","endpoints":[{"ip_address":"10.245.136.64","port":8470,"external_ip":"203.0.113.179"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["4419708574872109094"],"failure":null,"ended_by_user":false}',0,'3f110d6efc207fba',3,NULL,0,'2030-01-08 09:12:00.001528',0,0,'op_06baab1b45ddfa2b5f6932',0,NULL,NULL,10.0,1,'2030-01-08 09:12:10.001543',0.0);
INSERT INTO "attempts" VALUES('att_06baab1b45ddfb878b9f6b','tpu_06baab1b45ddf56fa231e9','job_06baab1b45ddf52e295065','demo','us-east5-b','node','ruled-today-zh12ff','["ruled-today-zh12ff"]','live',NULL,NULL,0,'2030-01-08 09:12:00.001531',NULL,NULL,'2030-01-08 09:12:10.001543',NULL,NULL,'44735813325422632','{"uid":"44735813325422632","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","keep":"no","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06baab1b45ddfb878b9f6b"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-08T09:12:00.001532Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/ruled-today-zh12ff","state":"READY","endpoints":[{"ip_address":"10.238.252.54","port":8470,"external_ip":"203.0.113.235"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["44735813325422632"],"failure":null,"ended_by_user":false}',0,'074749f55a92000e',3,NULL,0,'2030-01-08 09:12:00.001531',0,0,'op_06baab1b45ddfd402d0baf',0,NULL,NULL,10.0,1,'2030-01-08 09:12:10.001543',0.0);
INSERT INTO "attempts" VALUES('att_06baab1b45ddfedff3334b','tpu_06baab1b45ddf60fa07a3f','job_06baab1b45ddf680ee526e','demo','us-east5-b','node','train-1-m37ygbjwmyrl-e7xay6','["train-1-m37ygbjwmyrl-e7xay6"]','closed','requested',NULL,0,'2030-01-08 09:12:00.001534',NULL,NULL,'2030-01-08 09:12:10.001543',NULL,'2030-01-08 09:23:10.001898','1699599202977316906',NULL,1,'absent',12,'2030-01-08 09:23:10.001896',1,'2030-01-08 09:23:00.001888',0,0,'op_06baab429cac62afe6790a',0,NULL,NULL,10.0,0,NULL,1.83333431944444447125e+00);
INSERT INTO "attempts" VALUES('att_06baab1b45de01753c7c99','tpu_06baab1b45ddf70a14b90a','job_06baab1b45ddf798b33c6e','demo','us-east5-b','node','train-2-g6a7hqd7ieab-7xnxfy','["train-2-g6a7hqd7ieab-7xnxfy"]','live',NULL,NULL,0,'2030-01-08 09:12:00.001537',NULL,NULL,'2030-01-08 09:12:10.001543',NULL,NULL,'2654827483433533484','{"uid":"2654827483433533484","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","team":"vision","tpuyard-attempt":"att_06baab1b45de01753c7c99"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-08T09:12:00.001538Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/train-2-g6a7hqd7ieab-7xnxfy","state":"READY","endpoints":[{"ip_address":"10.215.135.194","port":8470,"external_ip":"203.0.113.65"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["2654827483433533484"],"failure":null,"ended_by_user":false}',0,'1e2bed42f4f6cee4',3,NULL,0,'2030-01-08 09:12:00.001537',0,0,'op_06baab1b45de03bdd7d19b',0,NULL,NULL,10.0,1,'2030-01-08 09:12:10.001543',0.0);
INSERT INTO "attempts" VALUES('att_06baab37e216b398363189','tpu_06baab37e216a8c31d5a97','job_06baab37e216a8f40048d7','demo','us-east5-b','node','calling-back-4el03c','["calling-back-4el03c"]','live',NULL,NULL,0,'2030-01-08 09:20:00.001715',NULL,NULL,'2030-01-08 09:20:30.001751',NULL,NULL,'1434837045154414638','{"uid":"1434837045154414638","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06baab37e216b398363189"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-08T09:20:00.001716Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/calling-back-4el03c","state":"READY","endpoints":[{"ip_address":"10.144.176.195","port":8470,"external_ip":"203.0.113.244"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["1434837045154414638"],"failure":null,"ended_by_user":false}',0,'c50063ba7b69935f',3,NULL,0,'2030-01-08 09:20:00.001715',0,0,'op_06baab37e216b5313b32b7',0,NULL,NULL,10.0,1,'2030-01-08 09:20:30.001751',0.0);
INSERT INTO "attempts" VALUES('att_06baab37e216b6dfe1b307','tpu_06baab37e216aa7b59051b','job_06baab37e216aa5a2b745b','demo','us-east5-b','node','beating-zfiqzy','["beating-zfiqzy"]','live',NULL,NULL,0,'2030-01-08 09:20:00.001718',NULL,NULL,'2030-01-08 09:20:30.001751',NULL,NULL,'1260759502521630768','{"uid":"1260759502521630768","state":"READY","condition":"ready","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06baab37e216b6dfe1b307"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-08T09:20:00.001719Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/beating-zfiqzy","state":"READY","endpoints":[{"ip_address":"10.30.22.119","port":8470,"external_ip":"203.0.113.48"}],"health":"HEALTHY","health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["1260759502521630768"],"failure":null,"ended_by_user":false}',0,'52fda45566c5a84f',3,NULL,0,'2030-01-08 09:20:00.001718',0,0,'op_06baab37e216b86a1689ad',0,NULL,NULL,10.0,1,'2030-01-08 09:20:30.001751',0.0);
INSERT INTO "attempts" VALUES('att_06baab37e216b9105ada6b','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','us-east5-b','node','no-capacity-b5u1zf','["no-capacity-b5u1zf"]','closed','stockout','There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:20:00.001721',NULL,NULL,NULL,NULL,'2030-01-08 09:20:00.001723',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:20:00.001721',0,0,NULL,0,NULL,NULL,16.8,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab37e216bb7e9cf84f','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','europe-west4-a','node','no-capacity-fsru15','["no-capacity-fsru15"]','closed','stockout','There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:20:00.001723',NULL,NULL,NULL,NULL,'2030-01-08 09:20:00.001725',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:20:00.001723',0,0,NULL,0,NULL,NULL,NULL,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab37e216bef689a4a5','tpu_06baab37e216aeac642b4c','job_06baab37e216ae5bf49c04','demo','us-east5-b','queued_resource','queued-4b39ot','["queued-4b39ot"]','wanted',NULL,NULL,0,'2030-01-08 09:20:00.001726',NULL,NULL,NULL,NULL,NULL,'2030-01-08T09:20:00.001727Z','{"uid":"2030-01-08T09:20:00.001727Z","state":"WAITING_FOR_RESOURCES","condition":"queued","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06baab37e216bef689a4a5"},"accelerator_type":"v5p-8","provisioning_model":"on_demand","created_at":"2030-01-08T09:20:00.001727Z","nodes":[],"node_uids":[],"failure":null,"ended_by_user":false}',0,'452cfdd362eb5996',3,NULL,1,'2030-01-08 09:20:00.001726',0,0,'op_06baab37e216c0a2121ac5',0,NULL,NULL,16.8,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab37e216c100de59f5','tpu_06baab37e216b0971c702d','job_06baab37e216b0f2686baa','demo','us-east5-b','node','building-94ea8p','["building-94ea8p"]','wanted',NULL,NULL,0,'2030-01-08 09:20:00.001729',NULL,NULL,NULL,NULL,NULL,'1684069556764540980','{"uid":"1684069556764540980","state":"CREATING","condition":"busy","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06baab37e216c100de59f5"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-08T09:20:00.001730Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/building-94ea8p","state":"CREATING","endpoints":[],"health":null,"health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["1684069556764540980"],"failure":null,"ended_by_user":false}',0,'41a9be530cb0c4d0',3,NULL,1,'2030-01-08 09:20:00.001729',0,0,'op_06baab37e216c336a98d74',0,NULL,NULL,10.0,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab37e216c49bbd750d','tpu_06baab37e216b2e456697c','job_06baab37e216b2a23d4c9d','demo','us-east5-b','node','racing-a19ywg','["racing-a19ywg"]','wanted',NULL,NULL,0,'2030-01-08 09:20:00.001732',NULL,NULL,NULL,NULL,NULL,'199886660257710134','{"uid":"199886660257710134","state":"CREATING","condition":"busy","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06baab37e216c49bbd750d"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-08T09:20:00.001733Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/racing-a19ywg","state":"CREATING","endpoints":[],"health":null,"health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["199886660257710134"],"failure":null,"ended_by_user":false}',0,'4906a6e9f607180f',3,NULL,1,'2030-01-08 09:20:00.001732',0,0,'op_06baab37e216c6a636425c',0,NULL,NULL,10.0,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab37e216c6a0acf4c9','tpu_06baab37e216b2e456697c','job_06baab37e216b2a23d4c9d','demo','europe-west4-a','node','racing-hkygr7','["racing-hkygr7"]','wanted',NULL,NULL,0,'2030-01-08 09:20:00.001734',NULL,NULL,NULL,NULL,NULL,'3651169696859815992','{"uid":"3651169696859815992","state":"CREATING","condition":"busy","labels":{"tpuyard-installation":"12bcce942915a67f","tpuyard-owner":"alice","lab":"north","tpuyard-attempt":"att_06baab37e216c6a0acf4c9"},"accelerator_type":"v6e-8","provisioning_model":"on_demand","created_at":"2030-01-08T09:20:00.001735Z","nodes":[{"name":"projects/demo/locations/europe-west4-a/nodes/racing-hkygr7","state":"CREATING","endpoints":[],"health":null,"health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["3651169696859815992"],"failure":null,"ended_by_user":false}',0,'8c00d894386a2f3d',3,NULL,1,'2030-01-08 09:20:00.001734',0,0,'op_06baab37e216c814d30dbc',0,NULL,NULL,10.0,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab391343cfd138d150','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','us-east5-b','node','no-capacity-a62ejx','["no-capacity-a62ejx"]','closed','stockout','There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:20:20.001743','2030-01-08 09:25:40.001743',NULL,NULL,NULL,'2030-01-08 09:20:20.001745',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:20:20.001743',0,0,NULL,0,NULL,NULL,16.8,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab391343d18ef066d4','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','europe-west4-a','node','no-capacity-m5kaby','["no-capacity-m5kaby"]','closed','stockout','There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:20:20.001745','2030-01-08 09:25:40.001745',NULL,NULL,NULL,'2030-01-08 09:20:20.001747',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:20:20.001745',0,0,NULL,0,NULL,NULL,NULL,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab3add07712da44da1','tpu_06ba96d28424247a024204','job_06baab39abda5d914591ae','demo','us-east5-b','node','replaced-vrxqp5','["replaced-vrxqp5"]','wanted',NULL,NULL,0,'2030-01-08 09:20:50.001777',NULL,NULL,NULL,NULL,NULL,'305277465582895163','{"uid":"305277465582895163","state":"CREATING","condition":"busy","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06baab3add07712da44da1"},"accelerator_type":"v5litepod-8","provisioning_model":"spot","created_at":"2030-01-08T09:20:50.001778Z","nodes":[{"name":"projects/demo/locations/us-east5-b/nodes/replaced-vrxqp5","state":"CREATING","endpoints":[],"health":null,"health_description":null,"symptoms":[],"upcoming_maintenance":null}],"node_uids":["305277465582895163"],"failure":null,"ended_by_user":false}',0,'35a1c81f80e6a9a2',3,NULL,1,'2030-01-08 09:20:50.001777',0,0,'op_06baab3add077335354579',0,NULL,NULL,NULL,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab3b759df617fd3736','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','us-east5-b','node','no-capacity-nkejmn','["no-capacity-nkejmn"]','closed','stockout','There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:21:00.001782','2030-01-08 09:26:20.001782',NULL,NULL,NULL,'2030-01-08 09:21:00.001784',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:21:00.001782',0,0,NULL,0,NULL,NULL,16.8,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab3b759df88c69778f','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','europe-west4-a','node','no-capacity-wbf9ko','["no-capacity-wbf9ko"]','closed','stockout','There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:21:00.001784','2030-01-08 09:26:20.001784',NULL,NULL,NULL,'2030-01-08 09:21:00.001786',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:21:00.001784',0,0,NULL,0,NULL,NULL,NULL,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab3fa1bba61bd09448','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','us-east5-b','node','no-capacity-l40k4k','["no-capacity-l40k4k"]','closed','stockout','There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:22:10.001830','2030-01-08 09:27:30.001830',NULL,NULL,NULL,'2030-01-08 09:22:10.001832',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:22:10.001830',0,0,NULL,0,NULL,NULL,16.8,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab3fa1bba8b318ad4c','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','europe-west4-a','node','no-capacity-6r49mr','["no-capacity-6r49mr"]','closed','stockout','There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:22:10.001832','2030-01-08 09:27:30.001832',NULL,NULL,NULL,'2030-01-08 09:22:10.001834',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:22:10.001832',0,0,NULL,0,NULL,NULL,NULL,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab43cdd96dceca2ee3','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','us-east5-b','node','no-capacity-ffu39d','["no-capacity-ffu39d"]','closed','stockout','There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:23:20.001901','2030-01-08 09:28:40.001901',NULL,NULL,NULL,'2030-01-08 09:23:20.001903',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:23:20.001901',0,0,NULL,0,NULL,NULL,16.8,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab44666ff595bb440d','tpu_06baab37e216ac9c31d9b2','job_06baab37e216ac49b25ded','demo','europe-west4-a','node','no-capacity-caosqr','["no-capacity-caosqr"]','closed','stockout','There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',0,'2030-01-08 09:23:30.001909','2030-01-08 09:28:50.001909',NULL,NULL,NULL,'2030-01-08 09:23:30.001911',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:23:30.001909',0,0,NULL,0,NULL,NULL,NULL,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab46303398c09fcd8f','tpu_06baab463033972aa50f4e','job_06baab463033976e648043','demo','us-east5-b','node','unanswered-ge34as','["unanswered-ge34as"]','wanted',NULL,NULL,0,'2030-01-08 09:24:00.001944',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:24:00.001944',1,0,NULL,1,'Deadline Exceeded.','2030-01-08 09:24:18.709630',10.0,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab4630339d32ae2a20','tpu_06baab4630339c1e70e799','job_06baab4630339c7f411fed','demo','us-east5-b','node','in-flight-ohb8hf','["in-flight-ohb8hf"]','wanted',NULL,NULL,0,'2030-01-08 09:24:00.001949',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,1,NULL,1,'2030-01-08 09:24:00.001949',1,0,NULL,0,NULL,NULL,10.0,0,NULL,0.0);
INSERT INTO "attempts" VALUES('att_06baab463033a1a36bcb01','tpu_06baab463033a0755a3ac1','job_06baab463033a060c6b3ed','demo','us-east5-b','node','slowed-n3dvru','["slowed-n3dvru"]','closed','rate_limit','Quota exceeded: Maximum number of CreateNode requests per minute for project demo.',0,'2030-01-08 09:24:00.001953',NULL,NULL,NULL,NULL,'2030-01-08 09:24:00.001955',NULL,NULL,0,NULL,2,NULL,1,'2030-01-08 09:24:00.001953',0,0,NULL,0,NULL,NULL,10.0,0,NULL,0.0);
CREATE TABLE callbacks (
	id VARCHAR NOT NULL, 
	tpu_id VARCHAR, 
	url VARCHAR NOT NULL, 
	receiver VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	send_at DATETIME NOT NULL, 
	due_at DATETIME, 
	tries INTEGER NOT NULL, 
	error VARCHAR, 
	CONSTRAINT pk_callbacks PRIMARY KEY (id), 
	CONSTRAINT fk_callbacks_tpu_id FOREIGN KEY(tpu_id) REFERENCES tpus (id) ON DELETE CASCADE
);
INSERT INTO "callbacks" VALUES('msg_06baab39abda57f03d866a','tpu_06baab37e216a8c31d5a97','http://receiver.invalid/events','receiver.invalid','{"type": "tpu.ready", "timestamp": "2030-01-08T09:20:30.001751Z", "text": "alice''s calling-back (v6e-8): Ready in us-east5-b.", "data": {"id": "tpu_06baab37e216a8c31d5a97", "name": "calling-back", "owner": "alice", "state": "ready", "reason": null, "message": "Ready in us-east5-b.", "request": {"name": "calling-back", "accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "3d", "runtime_version": "v2-alpha-tpuv6e", "provisioning_model": "on_demand", "reservation": null, "slices": 1, "queued": false, "race": 1, "max_wait": "2h", "on_preemption": "delete", "heartbeat_timeout": null, "idle_timeout": null, "protected": false, "command": null, "keep_on_failure": "15m", "callback_url": null, "project": "demo", "labels": {"lab": "north"}, "startup_script": null, "metadata": {}, "tags": [], "description": "", "network": null, "subnetwork": null, "internal_ips": false, "service_account": null, "node": {}, "tensorflow_version": null}, "zone": "us-east5-b", "nodes": [{"name": "projects/demo/locations/us-east5-b/nodes/calling-back-4el03c", "state": "READY", "endpoints": [{"ip_address": "10.144.176.195", "port": 8470, "external_ip": "203.0.113.244"}], "health": "HEALTHY", "health_description": null, "symptoms": [], "upcoming_maintenance": null}], "created_at": "2030-01-08T09:20:00.001704Z", "ready_at": "2030-01-08T09:20:30.001751Z", "expires_at": "2030-01-11T09:20:30.001751Z", "ended_at": null, "next_try_at": null, "results": [], "estimated_cost": 0.0, "estimated_hourly_cost": 10.0}}','2030-01-08 09:20:30.001751','2030-01-08 09:25:09.212262','2030-01-08 09:25:09.212262',4,'it answered 503');
CREATE TABLE capacity (
	line VARCHAR NOT NULL, 
	zone VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	message VARCHAR, 
	asked_at DATETIME NOT NULL, 
	seen_at DATETIME NOT NULL, 
	retry_at DATETIME NOT NULL, 
	strikes INTEGER NOT NULL, 
	answer_seconds FLOAT NOT NULL, 
	CONSTRAINT pk_capacity PRIMARY KEY (line, zone)
);
INSERT INTO "capacity" VALUES('demo/v3-8/on_demand','us-central1-b','available',NULL,'2030-01-07 09:00:00.000057','2030-01-07 09:00:10.000094','2030-01-07 09:00:10.000094',0,0.0);
INSERT INTO "capacity" VALUES('demo/v5litepod-8/spot','us-east5-b','available',NULL,'2030-01-07 09:00:00.000066','2030-01-07 09:00:30.000132','2030-01-07 09:00:30.000132',0,0.0);
INSERT INTO "capacity" VALUES('demo/v6e-16/on_demand','us-east5-b','available',NULL,'2030-01-07 09:00:00.000054','2030-01-07 09:00:30.000132','2030-01-07 09:00:30.000132',0,0.0);
INSERT INTO "capacity" VALUES('demo/v6e-8/on_demand','us-east5-b','available',NULL,'2030-01-08 09:20:00.001718','2030-01-08 09:20:30.001751','2030-01-08 09:20:30.001751',0,0.0);
INSERT INTO "capacity" VALUES('demo/v5p-8/on_demand','us-east5-b','stockout','There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).','2030-01-08 09:23:20.001901','2030-01-08 09:23:20.001903','2030-01-08 09:24:25.356614',5,2.0e-06);
INSERT INTO "capacity" VALUES('demo/v5p-8/on_demand','europe-west4-a','stockout','There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).','2030-01-08 09:23:30.001909','2030-01-08 09:23:30.001911','2030-01-08 09:24:45.432411',5,2.0e-06);
CREATE TABLE charges (
	id VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	labels TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	ended_at DATETIME NOT NULL, 
	chips INTEGER NOT NULL, 
	hourly FLOAT, 
	CONSTRAINT pk_charges PRIMARY KEY (id)
);
INSERT INTO "charges" VALUES('chg_06baab433542eae4f7625e','alice','{"lab":"north","team":"vision"}','2030-01-08 09:12:10.001543','2030-01-08 09:23:10.001898',8,10.0);
CREATE TABLE chores (
	id VARCHAR NOT NULL, 
	due_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	CONSTRAINT pk_chores PRIMARY KEY (id)
);
INSERT INTO "chores" VALUES('sweep','2030-01-08 09:27:10.001856','2030-01-08 09:22:10.001858');
INSERT INTO "chores" VALUES('alarms','2030-01-08 09:32:10.001859','2030-01-08 09:22:10.001861');
INSERT INTO "chores" VALUES('roll_up','2030-01-08 10:12:10.001862','2030-01-08 09:22:10.001863');
INSERT INTO "chores" VALUES('prune','2030-01-08 09:32:10.000803','2030-01-08 08:32:10.000805');
INSERT INTO "chores" VALUES('strays_digest','2030-01-09 09:07:10.001458','2030-01-08 09:07:10.001458');
CREATE TABLE claims (
	tpu_id VARCHAR NOT NULL, 
	offer_id VARCHAR NOT NULL, 
	chips BIGINT NOT NULL, 
	CONSTRAINT pk_claims PRIMARY KEY (tpu_id, offer_id), 
	CONSTRAINT fk_claims_tpu_id FOREIGN KEY(tpu_id) REFERENCES tpus (id) ON DELETE CASCADE
);
INSERT INTO "claims" VALUES('tpu_06ba96d284241a42485e3a','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06ba96d284241c82e2e662','off_06ba96d28424106baa9455',32);
INSERT INTO "claims" VALUES('tpu_06ba96d284241e67a9c378','off_06ba96d28424120a5d2f34',4);
INSERT INTO "claims" VALUES('tpu_06ba96d2842420c8a70639','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06ba96d28424224da5e709','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06ba96d28424247a024204','off_06ba96d28424120a5d2f34',8);
INSERT INTO "claims" VALUES('tpu_06ba96d28424269558867f','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06ba96d284242c48268673','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06ba96d284242ec17c6279','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06ba96d28424309e4d6e3c','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06ba96d9ab329d64264cd5','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab1b45ddf34d125e7f','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab1b45ddf56fa231e9','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab1b45ddf60fa07a3f','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab1b45ddf70a14b90a','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab37e216a8c31d5a97','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab37e216aa7b59051b','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab37e216ac9c31d9b2','off_06ba96d28424120a5d2f34',4);
INSERT INTO "claims" VALUES('tpu_06baab37e216aeac642b4c','off_06ba96d28424120a5d2f34',4);
INSERT INTO "claims" VALUES('tpu_06baab37e216b0971c702d','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab37e216b2e456697c','off_06ba96d28424106baa9455',16);
INSERT INTO "claims" VALUES('tpu_06baab463033972aa50f4e','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab4630339c1e70e799','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab463033a0755a3ac1','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab463033a5ae0fdbc8','off_06ba96d28424106baa9455',8);
INSERT INTO "claims" VALUES('tpu_06baab463033a8e0ae1a1b','off_06ba96d28424106baa9455',8);
CREATE TABLE cleanup_rules (
	id VARCHAR NOT NULL, 
	cron VARCHAR NOT NULL, 
	timezone VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	"match" TEXT NOT NULL, 
	next_run_at DATETIME NOT NULL, 
	due_at DATETIME NOT NULL, 
	run TEXT, 
	go_on_at DATETIME, 
	warning BOOLEAN NOT NULL, 
	cursor VARCHAR NOT NULL, 
	CONSTRAINT pk_cleanup_rules PRIMARY KEY (id)
);
INSERT INTO "cleanup_rules" VALUES('nightly','30 10 * * *','Europe/Berlin','delete','{"labels":{"keep":"no"},"owner":null,"older_than":null}','2030-01-08 09:30:00.000000','2030-01-08 09:30:00.000000','{"due_at":"2030-01-07T09:30:00Z","starts_at":"2030-01-07T09:30:00Z","finished_at":"2030-01-07T09:30:00.000700Z","touched":1,"skipped":0,"first_skipped":[]}',NULL,0,'');
CREATE TABLE counters (
	name VARCHAR NOT NULL, 
	labels VARCHAR NOT NULL, 
	value FLOAT NOT NULL, 
	CONSTRAINT pk_counters PRIMARY KEY (name, labels)
);
CREATE TABLE defaults (
	"row" INTEGER NOT NULL, 
	max_chips INTEGER, 
	max_ttl VARCHAR, 
	request TEXT NOT NULL, 
	CONSTRAINT pk_defaults PRIMARY KEY ("row")
);
INSERT INTO "defaults" VALUES(1,128,NULL,'{"max_wait":"2h","labels":{"lab":"north"}}');
CREATE TABLE events (
	id INTEGER NOT NULL, 
	tpu_id VARCHAR, 
	at DATETIME NOT NULL, 
	type VARCHAR NOT NULL, 
	actor VARCHAR NOT NULL, 
	message VARCHAR NOT NULL, 
	CONSTRAINT pk_events PRIMARY KEY (id), 
	CONSTRAINT fk_events_tpu_id FOREIGN KEY(tpu_id) REFERENCES tpus (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES(1,NULL,'2030-01-07 09:00:00.000001','user.added','tpuyard','Added admin: role admin.');
INSERT INTO "events" VALUES(2,NULL,'2030-01-07 09:00:00.000001','token.issued','tpuyard','Set the starting token of admin.');
INSERT INTO "events" VALUES(3,NULL,'2030-01-07 09:00:00.000002','user.added','admin','Added alice: max_chips 512, max_ttl 30d, role member.');
INSERT INTO "events" VALUES(4,NULL,'2030-01-07 09:00:00.000003','token.issued','admin','Made the token ''tests'' for alice.');
INSERT INTO "events" VALUES(5,NULL,'2030-01-07 09:00:00.000004','user.added','admin','Added victor: role viewer.');
INSERT INTO "events" VALUES(6,NULL,'2030-01-07 09:00:00.000005','token.issued','admin','Made the token ''tests'' for victor.');
INSERT INTO "events" VALUES(7,NULL,'2030-01-07 09:00:00.000008','token.issued','admin','Made the token ''leaked'' for alice.');
INSERT INTO "events" VALUES(8,NULL,'2030-01-07 09:00:00.000010','token.revoked','admin','Revoked the token ''leaked'' of alice.');
INSERT INTO "events" VALUES(9,NULL,'2030-01-07 09:00:00.000012','token.issued','admin','Made the token ''laptop'' for alice.');
INSERT INTO "events" VALUES(10,NULL,'2030-01-07 09:00:00.000014','defaults.changed','admin','Set defaults for max_chips, labels, max_wait.');
INSERT INTO "events" VALUES(11,NULL,'2030-01-07 09:00:00.000016','offer.added','admin','Added the offer of v6e-* (*) in demo/*: up to 1024 chips at $1.25 a chip-hour.');
INSERT INTO "events" VALUES(12,NULL,'2030-01-07 09:00:00.000018','offer.added','admin','Added the offer of v* (*) in demo/*: any number of chips at list price.');
INSERT INTO "events" VALUES(13,NULL,'2030-01-07 09:00:00.000020','cleanup_rule.created','admin','Created cleanup rule nightly: delete {"labels":{"keep":"no"}} at 30 10 * * *, Europe/Berlin.');
INSERT INTO "events" VALUES(14,NULL,'2030-01-07 09:00:00.000022','hook.created','admin','Made the hook of-admin.');
INSERT INTO "events" VALUES(15,NULL,'2030-01-07 09:00:00.000024','hook.created','admin','Made the hook train.');
INSERT INTO "events" VALUES(16,'tpu_06ba96d284241a42485e3a','2030-01-07 09:00:00.000026','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(17,'tpu_06ba96d284241c82e2e662','2030-01-07 09:00:00.000028','tpu.requested','alice','Asked for a v6e-16 in us-east5-b.');
INSERT INTO "events" VALUES(18,'tpu_06ba96d284241e67a9c378','2030-01-07 09:00:00.000030','tpu.requested','alice','Asked for a v3-8 in us-central1-b.');
INSERT INTO "events" VALUES(19,'tpu_06ba96d2842420c8a70639','2030-01-07 09:00:00.000032','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(20,'tpu_06ba96d28424224da5e709','2030-01-07 09:00:00.000034','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(21,'tpu_06ba96d28424247a024204','2030-01-07 09:00:00.000036','tpu.requested','alice','Asked for a v5litepod-8 in us-east5-b.');
INSERT INTO "events" VALUES(22,'tpu_06ba96d28424269558867f','2030-01-07 09:00:00.000038','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(23,'tpu_06ba96d2842428e87a1613','2030-01-07 09:00:00.000040','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(24,'tpu_06ba96d284242a81332876','2030-01-07 09:00:00.000042','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(25,'tpu_06ba96d284242c48268673','2030-01-07 09:00:00.000044','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(26,'tpu_06ba96d284242ec17c6279','2030-01-07 09:00:00.000046','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(27,'tpu_06ba96d28424309e4d6e3c','2030-01-07 09:00:00.000048','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(28,'tpu_06ba96d284243240212ef7','2030-01-07 09:00:00.000050','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(29,'tpu_06ba96d284241a42485e3a','2030-01-07 09:00:00.000051','attempt.started','tpuyard','Asking for ready-6936l0 in us-east5-b.');
INSERT INTO "events" VALUES(30,'tpu_06ba96d284241c82e2e662','2030-01-07 09:00:00.000054','attempt.started','tpuyard','Asking for slices-yqdpv6 in us-east5-b.');
INSERT INTO "events" VALUES(31,'tpu_06ba96d284241e67a9c378','2030-01-07 09:00:00.000057','attempt.started','tpuyard','Asking for v1-r5j2ta in us-central1-b.');
INSERT INTO "events" VALUES(32,'tpu_06ba96d2842420c8a70639','2030-01-07 09:00:00.000060','attempt.started','tpuyard','Asking for running-o3yar5 in us-east5-b.');
INSERT INTO "events" VALUES(33,'tpu_06ba96d28424224da5e709','2030-01-07 09:00:00.000063','attempt.started','tpuyard','Asking for protected-l5gui8 in us-east5-b.');
INSERT INTO "events" VALUES(34,'tpu_06ba96d28424247a024204','2030-01-07 09:00:00.000066','attempt.started','tpuyard','Asking for replaced-qcls7d in us-east5-b.');
INSERT INTO "events" VALUES(35,'tpu_06ba96d28424269558867f','2030-01-07 09:00:00.000069','attempt.started','tpuyard','Asking for stopped-zt3t8v in us-east5-b.');
INSERT INTO "events" VALUES(36,'tpu_06ba96d2842428e87a1613','2030-01-07 09:00:00.000072','attempt.started','tpuyard','Asking for deleted-qvnukg in us-east5-b.');
INSERT INTO "events" VALUES(37,'tpu_06ba96d284242a81332876','2030-01-07 09:00:00.000075','attempt.started','tpuyard','Asking for released-wxrd15 in us-east5-b.');
INSERT INTO "events" VALUES(38,'tpu_06ba96d284242c48268673','2030-01-07 09:00:00.000078','attempt.started','tpuyard','Asking for updating-467toz in us-east5-b.');
INSERT INTO "events" VALUES(39,'tpu_06ba96d284242ec17c6279','2030-01-07 09:00:00.000081','attempt.started','tpuyard','Asking for stopping-346v8u in us-east5-b.');
INSERT INTO "events" VALUES(40,'tpu_06ba96d28424309e4d6e3c','2030-01-07 09:00:00.000084','attempt.started','tpuyard','Asking for deleting-x972cw in us-east5-b.');
INSERT INTO "events" VALUES(41,'tpu_06ba96d284243240212ef7','2030-01-07 09:00:00.000087','attempt.started','tpuyard','Asking for ruled-yesterday-w4i0eh in us-east5-b.');
INSERT INTO "events" VALUES(42,'tpu_06ba96d284241e67a9c378','2030-01-07 09:00:10.000094','tpu.ready','tpuyard','Ready in us-central1-b.');
INSERT INTO "events" VALUES(43,'tpu_06ba96d284241a42485e3a','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(44,'tpu_06ba96d284241c82e2e662','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(45,'tpu_06ba96d2842420c8a70639','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(46,'tpu_06ba96d28424224da5e709','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(47,'tpu_06ba96d28424247a024204','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(48,'tpu_06ba96d28424269558867f','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(49,'tpu_06ba96d2842428e87a1613','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(50,'tpu_06ba96d284242a81332876','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(51,'tpu_06ba96d284242c48268673','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(52,'tpu_06ba96d284242ec17c6279','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(53,'tpu_06ba96d28424309e4d6e3c','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(54,'tpu_06ba96d284243240212ef7','2030-01-07 09:00:30.000132','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(55,'tpu_06ba96d9ab329b9371a71f','2030-01-07 09:02:00.000155','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(56,'tpu_06ba96d9ab329d64264cd5','2030-01-07 09:02:00.000157','tpu.adopted','admin','Adopted projects/demo/locations/us-east5-b/nodes/adopted.');
INSERT INTO "events" VALUES(57,'tpu_06ba96d284241a42485e3a','2030-01-07 09:02:00.000159','tpu.extended','admin','Extended by 1d.');
INSERT INTO "events" VALUES(58,'tpu_06ba96d28424269558867f','2030-01-07 09:02:00.000161','job.requested','admin','Asked to stop.');
INSERT INTO "events" VALUES(59,'tpu_06ba96d284242a81332876','2030-01-07 09:02:00.000163','tpu.released','admin','Released by admin. Whatever is left of it is no longer managed.');
INSERT INTO "events" VALUES(60,'tpu_06ba96d2842428e87a1613','2030-01-07 09:02:00.000165','tpu.deleting','admin','Deleted by admin.');
INSERT INTO "events" VALUES(61,'tpu_06ba96d9ab329b9371a71f','2030-01-07 09:02:00.000166','attempt.started','tpuyard','Asking for failed-ba8geh in us-east5-b.');
INSERT INTO "events" VALUES(62,'tpu_06ba96d9ab329b9371a71f','2030-01-07 09:02:00.000168','attempt.ended','tpuyard','us-east5-b: Unknown runtime.');
INSERT INTO "events" VALUES(63,'tpu_06ba96d9ab329b9371a71f','2030-01-07 09:02:00.000168','tpu.deleting','tpuyard','Google refused it in us-east5-b: Unknown runtime.');
INSERT INTO "events" VALUES(64,'tpu_06ba96d9ab329b9371a71f','2030-01-07 09:02:00.000168','tpu.failed','tpuyard','Google refused it in us-east5-b: Unknown runtime.');
INSERT INTO "events" VALUES(65,'tpu_06ba96d28424269558867f','2030-01-07 09:02:10.000191','job.succeeded','tpuyard','The stop job succeeded.');
INSERT INTO "events" VALUES(66,'tpu_06ba96d2842428e87a1613','2030-01-07 09:02:10.000194','tpu.deleted','tpuyard','Deleted by admin.');
INSERT INTO "events" VALUES(67,NULL,'2030-01-07 09:05:10.000239','strays.digest','tpuyard','3 strays, costing an estimated $43.20 an hour ($1,037 a day). Dearest: released-wxrd15 (v6e-8, us-east5-b), stray (v6e-8, us-east5-b). Dead queued resources that hold quota: 1 (`tpuyard strays rm --dead`).');
INSERT INTO "events" VALUES(68,NULL,'2030-01-07 09:30:00.000700','cleanup_rule.ran','cleanup rule nightly','Cleanup rule nightly ran: 1 to delete, 0 skipped.');
INSERT INTO "events" VALUES(69,'tpu_06ba96d284243240212ef7','2030-01-07 09:30:00.000700','tpu.deleting','cleanup rule nightly','Deleted by cleanup rule nightly.');
INSERT INTO "events" VALUES(70,'tpu_06ba96d284243240212ef7','2030-01-07 09:30:10.000719','tpu.deleted','tpuyard','Deleted by cleanup rule nightly.');
INSERT INTO "events" VALUES(71,NULL,'2030-01-08 09:07:10.001458','strays.digest','tpuyard','3 strays, costing an estimated $43.20 an hour ($1,037 a day). Dearest: released-wxrd15 (v6e-8, us-east5-b), stray (v6e-8, us-east5-b). Dead queued resources that hold quota: 1 (`tpuyard strays rm --dead`).');
INSERT INTO "events" VALUES(72,'tpu_06baab1b45ddf34d125e7f','2030-01-08 09:12:00.001523','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(73,'tpu_06baab1b45ddf56fa231e9','2030-01-08 09:12:00.001525','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(74,'tpu_06baab1b45ddf60fa07a3f','2030-01-08 09:12:00.001526','tpu.requested','hook:train','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(75,'tpu_06baab1b45ddf70a14b90a','2030-01-08 09:12:00.001527','tpu.requested','hook:train','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(76,'tpu_06baab1b45ddf34d125e7f','2030-01-08 09:12:00.001528','attempt.started','tpuyard','Asking for expiring-zoj6q6 in us-east5-b.');
INSERT INTO "events" VALUES(77,'tpu_06baab1b45ddf56fa231e9','2030-01-08 09:12:00.001531','attempt.started','tpuyard','Asking for ruled-today-zh12ff in us-east5-b.');
INSERT INTO "events" VALUES(78,'tpu_06baab1b45ddf60fa07a3f','2030-01-08 09:12:00.001534','attempt.started','tpuyard','Asking for train-1-m37ygbjwmyrl-e7xay6 in us-east5-b.');
INSERT INTO "events" VALUES(79,'tpu_06baab1b45ddf70a14b90a','2030-01-08 09:12:00.001537','attempt.started','tpuyard','Asking for train-2-g6a7hqd7ieab-7xnxfy in us-east5-b.');
INSERT INTO "events" VALUES(80,'tpu_06baab1b45ddf34d125e7f','2030-01-08 09:12:10.001543','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(81,'tpu_06baab1b45ddf56fa231e9','2030-01-08 09:12:10.001543','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(82,'tpu_06baab1b45ddf60fa07a3f','2030-01-08 09:12:10.001543','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(83,'tpu_06baab1b45ddf70a14b90a','2030-01-08 09:12:10.001543','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(84,'tpu_06baab37e216a8c31d5a97','2030-01-08 09:20:00.001704','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(85,'tpu_06baab37e216aa7b59051b','2030-01-08 09:20:00.001706','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(86,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:20:00.001708','tpu.requested','alice','Asked for a v5p-8 in us-east5-b, europe-west4-a.');
INSERT INTO "events" VALUES(87,'tpu_06baab37e216aeac642b4c','2030-01-08 09:20:00.001710','tpu.requested','alice','Asked for a v5p-8 in us-east5-b.');
INSERT INTO "events" VALUES(88,'tpu_06baab37e216b0971c702d','2030-01-08 09:20:00.001712','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(89,'tpu_06baab37e216b2e456697c','2030-01-08 09:20:00.001714','tpu.requested','alice','Asked for a v6e-8 in us-east5-b, europe-west4-a.');
INSERT INTO "events" VALUES(90,'tpu_06baab37e216a8c31d5a97','2030-01-08 09:20:00.001715','attempt.started','tpuyard','Asking for calling-back-4el03c in us-east5-b.');
INSERT INTO "events" VALUES(91,'tpu_06baab37e216aa7b59051b','2030-01-08 09:20:00.001718','attempt.started','tpuyard','Asking for beating-zfiqzy in us-east5-b.');
INSERT INTO "events" VALUES(92,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:20:00.001721','attempt.started','tpuyard','Asking for no-capacity-b5u1zf in us-east5-b.');
INSERT INTO "events" VALUES(93,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:20:00.001723','attempt.ended','tpuyard','us-east5-b: There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(94,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:20:00.001723','attempt.started','tpuyard','Asking for no-capacity-fsru15 in europe-west4-a.');
INSERT INTO "events" VALUES(95,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:20:00.001725','attempt.ended','tpuyard','europe-west4-a: There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(96,'tpu_06baab37e216aeac642b4c','2030-01-08 09:20:00.001726','attempt.started','tpuyard','Asking for queued-4b39ot in us-east5-b.');
INSERT INTO "events" VALUES(97,'tpu_06baab37e216b0971c702d','2030-01-08 09:20:00.001729','attempt.started','tpuyard','Asking for building-94ea8p in us-east5-b.');
INSERT INTO "events" VALUES(98,'tpu_06baab37e216b2e456697c','2030-01-08 09:20:00.001732','attempt.started','tpuyard','Asking for racing-a19ywg in us-east5-b.');
INSERT INTO "events" VALUES(99,'tpu_06baab37e216b2e456697c','2030-01-08 09:20:00.001734','attempt.started','tpuyard','Asking for racing-hkygr7 in europe-west4-a.');
INSERT INTO "events" VALUES(100,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:20:20.001743','attempt.started','tpuyard','Asking for no-capacity-a62ejx in us-east5-b.');
INSERT INTO "events" VALUES(101,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:20:20.001745','attempt.ended','tpuyard','us-east5-b: There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(102,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:20:20.001745','attempt.started','tpuyard','Asking for no-capacity-m5kaby in europe-west4-a.');
INSERT INTO "events" VALUES(103,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:20:20.001747','attempt.ended','tpuyard','europe-west4-a: There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(104,'tpu_06baab37e216a8c31d5a97','2030-01-08 09:20:30.001751','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(105,'tpu_06baab37e216aa7b59051b','2030-01-08 09:20:30.001751','tpu.ready','tpuyard','Ready in us-east5-b.');
INSERT INTO "events" VALUES(106,'tpu_06ba96d28424247a024204','2030-01-08 09:20:30.001757','tpu.preempted','tpuyard','Google took it back in us-east5-b (PREEMPTED). A replacement is being sought.');
INSERT INTO "events" VALUES(107,'tpu_06ba96d28424247a024204','2030-01-08 09:20:50.001777','attempt.started','tpuyard','Asking for replaced-vrxqp5 in us-east5-b.');
INSERT INTO "events" VALUES(108,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:21:00.001782','attempt.started','tpuyard','Asking for no-capacity-nkejmn in us-east5-b.');
INSERT INTO "events" VALUES(109,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:21:00.001784','attempt.ended','tpuyard','us-east5-b: There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(110,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:21:00.001784','attempt.started','tpuyard','Asking for no-capacity-wbf9ko in europe-west4-a.');
INSERT INTO "events" VALUES(111,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:21:00.001786','attempt.ended','tpuyard','europe-west4-a: There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(112,'tpu_06baab1b45ddf34d125e7f','2030-01-08 09:22:10.001826','tpu.expiring','tpuyard','Expires in 10m, unless it is extended.');
INSERT INTO "events" VALUES(113,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:22:10.001830','attempt.started','tpuyard','Asking for no-capacity-l40k4k in us-east5-b.');
INSERT INTO "events" VALUES(114,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:22:10.001832','attempt.ended','tpuyard','us-east5-b: There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(115,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:22:10.001832','attempt.started','tpuyard','Asking for no-capacity-6r49mr in europe-west4-a.');
INSERT INTO "events" VALUES(116,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:22:10.001834','attempt.ended','tpuyard','europe-west4-a: There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(117,'tpu_06baab1b45ddf60fa07a3f','2030-01-08 09:23:00.001885','tpu.deleting','hook:train','Deleted by hook:train.');
INSERT INTO "events" VALUES(118,'tpu_06baab1b45ddf60fa07a3f','2030-01-08 09:23:10.001898','tpu.deleted','tpuyard','Deleted by hook:train.');
INSERT INTO "events" VALUES(119,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:23:20.001901','attempt.started','tpuyard','Asking for no-capacity-ffu39d in us-east5-b.');
INSERT INTO "events" VALUES(120,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:23:20.001903','attempt.ended','tpuyard','us-east5-b: There is no more capacity in the zone "us-east5-b"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(121,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:23:30.001909','attempt.started','tpuyard','Asking for no-capacity-caosqr in europe-west4-a.');
INSERT INTO "events" VALUES(122,'tpu_06baab37e216ac9c31d9b2','2030-01-08 09:23:30.001911','attempt.ended','tpuyard','europe-west4-a: There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).');
INSERT INTO "events" VALUES(123,'tpu_06ba96d284242c48268673','2030-01-08 09:24:00.001922','tpu.changed','admin','Changed labels.');
INSERT INTO "events" VALUES(124,'tpu_06ba96d284242ec17c6279','2030-01-08 09:24:00.001924','job.requested','admin','Asked to stop.');
INSERT INTO "events" VALUES(125,'tpu_06ba96d28424309e4d6e3c','2030-01-08 09:24:00.001926','tpu.deleting','admin','Deleted by admin.');
INSERT INTO "events" VALUES(126,'tpu_06baab463033972aa50f4e','2030-01-08 09:24:00.001943','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(127,'tpu_06baab463033972aa50f4e','2030-01-08 09:24:00.001944','attempt.started','tpuyard','Asking for unanswered-ge34as in us-east5-b.');
INSERT INTO "events" VALUES(128,'tpu_06baab4630339c1e70e799','2030-01-08 09:24:00.001948','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(129,'tpu_06baab4630339c1e70e799','2030-01-08 09:24:00.001949','attempt.started','tpuyard','Asking for in-flight-ohb8hf in us-east5-b.');
INSERT INTO "events" VALUES(130,'tpu_06baab463033a0755a3ac1','2030-01-08 09:24:00.001952','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(131,'tpu_06baab463033a0755a3ac1','2030-01-08 09:24:00.001953','attempt.started','tpuyard','Asking for slowed-n3dvru in us-east5-b.');
INSERT INTO "events" VALUES(132,'tpu_06baab463033a0755a3ac1','2030-01-08 09:24:00.001955','attempt.ended','tpuyard','us-east5-b: Quota exceeded: Maximum number of CreateNode requests per minute for project demo.');
INSERT INTO "events" VALUES(133,'tpu_06baab463033a5ae0fdbc8','2030-01-08 09:24:00.001957','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
INSERT INTO "events" VALUES(134,'tpu_06baab463033a8e0ae1a1b','2030-01-08 09:24:00.001960','tpu.requested','alice','Asked for a v6e-8 in us-east5-b.');
CREATE TABLE hook_deliveries (
	id VARCHAR NOT NULL, 
	hook VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	outcome VARCHAR NOT NULL, 
	reason VARCHAR NOT NULL, 
	"key" VARCHAR, 
	tpu_id VARCHAR, 
	sender_id VARCHAR, 
	CONSTRAINT pk_hook_deliveries PRIMARY KEY (id)
);
INSERT INTO "hook_deliveries" VALUES('dlv_06baab1b45ddf67795e986','train','2030-01-08 09:12:00.001526','provisioned','The run has started.','1','tpu_06baab1b45ddf60fa07a3f',NULL);
INSERT INTO "hook_deliveries" VALUES('dlv_06baab1b45ddf719d5f970','train','2030-01-08 09:12:00.001527','provisioned','The run has started.','2','tpu_06baab1b45ddf70a14b90a',NULL);
INSERT INTO "hook_deliveries" VALUES('dlv_06baab429cac5dbc18a40b','train','2030-01-08 09:23:00.001885','torn_down','The run has ended.','1','tpu_06baab1b45ddf60fa07a3f',NULL);
CREATE TABLE hook_runs (
	hook VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	tpu_id VARCHAR, 
	over BOOLEAN NOT NULL, 
	CONSTRAINT pk_hook_runs PRIMARY KEY (hook, digest)
);
INSERT INTO "hook_runs" VALUES('train','m37ygbjwmyrlv66f7hdl2zomsemy3sxqjv6ofzj2ob2jw6nndmaa','tpu_06baab1b45ddf60fa07a3f',1);
INSERT INTO "hook_runs" VALUES('train','g6a7hqd7ieabo67hglyrarm54m6gtkiqhwise2ksve246l5l7d6q','tpu_06baab1b45ddf70a14b90a',0);
CREATE TABLE hooks (
	name VARCHAR NOT NULL, 
	sender VARCHAR NOT NULL, 
	user VARCHAR NOT NULL, 
	enabled BOOLEAN NOT NULL, 
	"key" TEXT NOT NULL, 
	provision_when VARCHAR NOT NULL, 
	teardown_when VARCHAR, 
	filter VARCHAR, 
	template TEXT NOT NULL, 
	fields TEXT NOT NULL, 
	service_account VARCHAR, 
	audience VARCHAR, 
	created_at DATETIME NOT NULL, 
	secret VARCHAR, 
	old_secret VARCHAR, 
	old_secret_until DATETIME, 
	CONSTRAINT pk_hooks PRIMARY KEY (name)
);
INSERT INTO "hooks" VALUES('of-admin','token','admin',1,'"run"','status == ''started''','status == ''finished''',NULL,'{"accelerator_type":"v6e-8","ttl":"6h","zones":["us-east5-b"]}','{}',NULL,NULL,'2030-01-07 09:00:00.000022','whsec_dGhlIHNlY3JldCBvZiB0aGUgdGVzdHMnIGhvb2tz',NULL,NULL);
INSERT INTO "hooks" VALUES('train','token','alice',1,'"run"','status == ''started''','status == ''finished''',NULL,'{"accelerator_type":"v6e-8","ttl":"6h","zones":["us-east5-b"]}','{"labels.team":"team"}',NULL,NULL,'2030-01-07 09:00:00.000024','whsec_dGhlIHNlY3JldCBvZiB0aGUgdGVzdHMnIGhvb2tz',NULL,NULL);
CREATE TABLE idempotency_keys (
	user VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	tpu_id VARCHAR NOT NULL, 
	CONSTRAINT pk_idempotency_keys PRIMARY KEY (user, "key")
);
INSERT INTO "idempotency_keys" VALUES('alice','ready','76f94c0b87e916e2d6bd25c091680c76b5276942e8ad4a912de6c7e32b2e0c1e','tpu_06ba96d284241a42485e3a');
INSERT INTO "idempotency_keys" VALUES('alice','slices','e7d407a991f9a623a71726538d4197fe68a3c67f1be4bd18b40e8ec2b043fe02','tpu_06ba96d284241c82e2e662');
INSERT INTO "idempotency_keys" VALUES('alice','v1','c183326471d7ff66f186dcc8edfea45871b3ce50a4cc96eec835529b34312ba5','tpu_06ba96d284241e67a9c378');
INSERT INTO "idempotency_keys" VALUES('alice','running','53f6abf4a8a8d315e886bbe88069dd0e53087bc60d75ed16d1da57cee2534306','tpu_06ba96d2842420c8a70639');
INSERT INTO "idempotency_keys" VALUES('alice','protected','2a5624692472c4901b959a6fe2164147d803fdeec3fbcbf340d18704321cb02e','tpu_06ba96d28424224da5e709');
INSERT INTO "idempotency_keys" VALUES('alice','replaced','e8daca790d1a56f48f630a37ab2afd010d33bf6b65dca85791656c046ac85ce2','tpu_06ba96d28424247a024204');
INSERT INTO "idempotency_keys" VALUES('alice','stopped','a460f9278b88af05dcd7c68ca62d19b48e02412c74520a96d2f822260ad6a3c7','tpu_06ba96d28424269558867f');
INSERT INTO "idempotency_keys" VALUES('alice','deleted','131976519e5bd4f902d8dfadde6b41f94be6031d499f7390d5e2837d5a765cfc','tpu_06ba96d2842428e87a1613');
INSERT INTO "idempotency_keys" VALUES('alice','released','0b81becf441961dc20e396b986c6083b05ddbb641ec8df60f5a4b6b13947a9f9','tpu_06ba96d284242a81332876');
INSERT INTO "idempotency_keys" VALUES('alice','updating','88996a87977e29384405c80731ce36aa1deac700812e9e2854d3507d4a8bf013','tpu_06ba96d284242c48268673');
INSERT INTO "idempotency_keys" VALUES('alice','stopping','ce96887ccffa0b61ba628e6b28c850471f6b65a25da36bbd62fadab26067b6b2','tpu_06ba96d284242ec17c6279');
INSERT INTO "idempotency_keys" VALUES('alice','deleting','c5a1f3bc04c45cc85b89185aff25036e7a71303afb41a1132ea6e079eaf38ad6','tpu_06ba96d28424309e4d6e3c');
INSERT INTO "idempotency_keys" VALUES('alice','ruled-yesterday','5354d5ccc08633a3d6c45a4c39fc3286cb07c508897d888513a36f4ba899849c','tpu_06ba96d284243240212ef7');
INSERT INTO "idempotency_keys" VALUES('alice','failed','7809a7d57945bc1ab1172bf8ddeed584894cb66c4114b0edbf3debd640ad58ba','tpu_06ba96d9ab329b9371a71f');
INSERT INTO "idempotency_keys" VALUES('alice','expiring','fed1c6ee59420bee0c6d3fa27e7a083ee60bcfea99a31c1a94b063e0bbced861','tpu_06baab1b45ddf34d125e7f');
INSERT INTO "idempotency_keys" VALUES('alice','ruled-today','6c2d9f894b5ab038f4100c8c1b4f1da2afaa32069632f665effbc0b920e40bc3','tpu_06baab1b45ddf56fa231e9');
INSERT INTO "idempotency_keys" VALUES('alice','calling-back','bc224a0659d2507d2e30f4706280422fbd5166060b40a8f8d5bdb869c2af837f','tpu_06baab37e216a8c31d5a97');
INSERT INTO "idempotency_keys" VALUES('alice','beating','014a49a9cb913a25e74d3a2b75cece952cfdc8988602aea70cc2c9a249a4fa5b','tpu_06baab37e216aa7b59051b');
INSERT INTO "idempotency_keys" VALUES('alice','no-capacity','a91c62a9b0fb87ac3b3305357f956d19dbe9721e03bfce6aef3b3e9ddd2d37ac','tpu_06baab37e216ac9c31d9b2');
INSERT INTO "idempotency_keys" VALUES('alice','queued','0c32d78fa1e35b4f5ba764cc334b65b0f325a44a0a6bbf709c821ef0ca323e3e','tpu_06baab37e216aeac642b4c');
INSERT INTO "idempotency_keys" VALUES('alice','building','a7aaaf698a5b95cd2252e28985e010fc32fd5c48edbe8de867adfebb3004a4c1','tpu_06baab37e216b0971c702d');
INSERT INTO "idempotency_keys" VALUES('alice','racing','6380692e983ce35d4855f98cb2e9fb49f5bacfe99684e0b64243d23f309592e6','tpu_06baab37e216b2e456697c');
INSERT INTO "idempotency_keys" VALUES('alice','unanswered','90a4cda3dff39a44f28a5447db62f403eec2533b4363da2cda37a9f616797149','tpu_06baab463033972aa50f4e');
INSERT INTO "idempotency_keys" VALUES('alice','in-flight','decf65a5b65f281144fd3a12a6b6cebe7acba5d50390259d1a8a32b0e1545a2c','tpu_06baab4630339c1e70e799');
INSERT INTO "idempotency_keys" VALUES('alice','slowed','62c88f9c4aaeb6215d176f53f747b71f3ffeaf731509897f766f9618be45686b','tpu_06baab463033a0755a3ac1');
INSERT INTO "idempotency_keys" VALUES('alice','paced','033c27ab70c44d4ecccd96b7f69d2fcd2bff143df8a60ba64b0a4a3c0e9d0862','tpu_06baab463033a5ae0fdbc8');
INSERT INTO "idempotency_keys" VALUES('alice','accepted','45ff60c12ac5ce423da4d8047efd097e981528da6f89285ea59943c63f0b9e29','tpu_06baab463033a8e0ae1a1b');
CREATE TABLE installation (
	"row" INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	emulated BOOLEAN NOT NULL, 
	signing_key VARCHAR NOT NULL, 
	callback_secret VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	restored_at DATETIME, 
	CONSTRAINT pk_installation PRIMARY KEY ("row")
);
INSERT INTO "installation" VALUES(1,'12bcce942915a67f',1,'fd9368f56b906488c7b0db21af02e424c61ac7b4f395e539e1afdcb95e5f6052','whsec_6+ulGNynpgdVXTxgRTqezCFSiEIfUYsc18AIKklX478=','2027-01-02 14:24:24.030389',NULL);
CREATE TABLE jobs (
	id VARCHAR NOT NULL, 
	tpu_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	arguments TEXT NOT NULL, 
	state VARCHAR NOT NULL, 
	tries INTEGER NOT NULL, 
	error VARCHAR, 
	created_at DATETIME NOT NULL, 
	ended_at DATETIME, 
	nodes_done INTEGER NOT NULL, 
	unanswered BOOLEAN NOT NULL, 
	operation_id VARCHAR, 
	retry_at DATETIME, 
	CONSTRAINT pk_jobs PRIMARY KEY (id), 
	CONSTRAINT fk_jobs_tpu_id FOREIGN KEY(tpu_id) REFERENCES tpus (id) ON DELETE CASCADE
);
INSERT INTO "jobs" VALUES('job_06ba96d284241af728b4fa','tpu_06ba96d284241a42485e3a','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000026','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d284241c7c65c1e5','tpu_06ba96d284241c82e2e662','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000028','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d284241eeb1167b3','tpu_06ba96d284241e67a9c378','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000030','2030-01-07 09:00:10.000094',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d2842420d4713d60','tpu_06ba96d2842420c8a70639','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000032','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d2842422f7c1bd87','tpu_06ba96d28424224da5e709','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000034','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d28424245ba91faf','tpu_06ba96d28424247a024204','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000036','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d2842426e443df78','tpu_06ba96d28424269558867f','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000038','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d284242837ebdcd9','tpu_06ba96d2842428e87a1613','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000040','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d284242a23a7711a','tpu_06ba96d284242a81332876','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000042','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d284242c23c6612f','tpu_06ba96d284242c48268673','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000044','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d284242e1846d424','tpu_06ba96d284242ec17c6279','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000046','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d2842430cca5a5a1','tpu_06ba96d28424309e4d6e3c','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000048','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d2842432fcbd04c3','tpu_06ba96d284243240212ef7','provision','{}','succeeded',1,NULL,'2030-01-07 09:00:00.000050','2030-01-07 09:00:30.000132',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d9ab329b1ea45cd6','tpu_06ba96d9ab329b9371a71f','provision','{}','failed',1,'Google refused it in us-east5-b: Unknown runtime.','2030-01-07 09:02:00.000155','2030-01-07 09:02:00.000168',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d9ab329d176ea1b1','tpu_06ba96d9ab329d64264cd5','provision','{}','succeeded',0,NULL,'2030-01-07 09:02:00.000157','2030-01-07 09:02:00.000157',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d9ab32a1d576d415','tpu_06ba96d28424269558867f','stop','{}','succeeded',1,NULL,'2030-01-07 09:02:00.000161','2030-01-07 09:02:10.000191',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d9ab32a51db53334','tpu_06ba96d2842428e87a1613','teardown','{}','succeeded',1,NULL,'2030-01-07 09:02:00.000165','2030-01-07 09:02:10.000194',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba96d9ab32a80fa34266','tpu_06ba96d9ab329b9371a71f','teardown','{}','succeeded',0,NULL,'2030-01-07 09:02:00.000168','2030-01-07 09:02:00.000168',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06ba973dcdf8bc428a1c22','tpu_06ba96d284243240212ef7','teardown','{}','succeeded',1,NULL,'2030-01-07 09:30:00.000700','2030-01-07 09:30:10.000719',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab1b45ddf359acdd98','tpu_06baab1b45ddf34d125e7f','provision','{}','succeeded',1,NULL,'2030-01-08 09:12:00.001523','2030-01-08 09:12:10.001543',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab1b45ddf52e295065','tpu_06baab1b45ddf56fa231e9','provision','{}','succeeded',1,NULL,'2030-01-08 09:12:00.001525','2030-01-08 09:12:10.001543',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab1b45ddf680ee526e','tpu_06baab1b45ddf60fa07a3f','provision','{}','succeeded',1,NULL,'2030-01-08 09:12:00.001526','2030-01-08 09:12:10.001543',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab1b45ddf798b33c6e','tpu_06baab1b45ddf70a14b90a','provision','{}','succeeded',1,NULL,'2030-01-08 09:12:00.001527','2030-01-08 09:12:10.001543',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab37e216a8f40048d7','tpu_06baab37e216a8c31d5a97','provision','{}','succeeded',1,NULL,'2030-01-08 09:20:00.001704','2030-01-08 09:20:30.001751',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab37e216aa5a2b745b','tpu_06baab37e216aa7b59051b','provision','{}','succeeded',1,NULL,'2030-01-08 09:20:00.001706','2030-01-08 09:20:30.001751',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab37e216ac49b25ded','tpu_06baab37e216ac9c31d9b2','provision','{}','running',10,NULL,'2030-01-08 09:20:00.001708',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab37e216ae5bf49c04','tpu_06baab37e216aeac642b4c','provision','{}','running',1,NULL,'2030-01-08 09:20:00.001710',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab37e216b0f2686baa','tpu_06baab37e216b0971c702d','provision','{}','running',1,NULL,'2030-01-08 09:20:00.001712',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab37e216b2a23d4c9d','tpu_06baab37e216b2e456697c','provision','{}','running',2,NULL,'2030-01-08 09:20:00.001714',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab39abda5d914591ae','tpu_06ba96d28424247a024204','provision','{}','running',1,NULL,'2030-01-08 09:20:30.001757',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab429cac5d55c7ed9d','tpu_06baab1b45ddf60fa07a3f','teardown','{}','succeeded',1,NULL,'2030-01-08 09:23:00.001885','2030-01-08 09:23:10.001898',0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab46303382379deda1','tpu_06ba96d284242c48268673','update','{"fields":["labels"]}','running',1,NULL,'2030-01-08 09:24:00.001922',NULL,0,0,'op_06baab4630338b5e4af862',NULL);
INSERT INTO "jobs" VALUES('job_06baab463033846c4c3935','tpu_06ba96d284242ec17c6279','stop','{}','running',1,NULL,'2030-01-08 09:24:00.001924',NULL,0,0,'op_06baab46303390ffc573d5',NULL);
INSERT INTO "jobs" VALUES('job_06baab46303386156af458','tpu_06ba96d28424309e4d6e3c','teardown','{}','running',1,NULL,'2030-01-08 09:24:00.001926',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab463033976e648043','tpu_06baab463033972aa50f4e','provision','{}','running',1,NULL,'2030-01-08 09:24:00.001943',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab4630339c7f411fed','tpu_06baab4630339c1e70e799','provision','{}','running',1,NULL,'2030-01-08 09:24:00.001948',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab463033a060c6b3ed','tpu_06baab463033a0755a3ac1','provision','{}','running',0,NULL,'2030-01-08 09:24:00.001952',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab463033a56c596216','tpu_06baab463033a5ae0fdbc8','provision','{}','queued',0,NULL,'2030-01-08 09:24:00.001957',NULL,0,0,NULL,NULL);
INSERT INTO "jobs" VALUES('job_06baab463033a8856f3d95','tpu_06baab463033a8e0ae1a1b','provision','{}','queued',0,NULL,'2030-01-08 09:24:00.001960',NULL,0,0,NULL,NULL);
CREATE TABLE labels (
	tpu_id VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	value VARCHAR NOT NULL, 
	CONSTRAINT pk_labels PRIMARY KEY (tpu_id, "key"), 
	CONSTRAINT fk_labels_tpu_id FOREIGN KEY(tpu_id) REFERENCES tpus (id) ON DELETE CASCADE
);
INSERT INTO "labels" VALUES('tpu_06ba96d284241a42485e3a','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d284241a42485e3a','team','nlp');
INSERT INTO "labels" VALUES('tpu_06ba96d284241c82e2e662','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d284241e67a9c378','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d2842420c8a70639','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d28424224da5e709','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d28424224da5e709','keep','no');
INSERT INTO "labels" VALUES('tpu_06ba96d28424247a024204','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d28424269558867f','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d2842428e87a1613','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d284242a81332876','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d284242ec17c6279','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d28424309e4d6e3c','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d284243240212ef7','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d284243240212ef7','keep','no');
INSERT INTO "labels" VALUES('tpu_06ba96d9ab329b9371a71f','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab1b45ddf34d125e7f','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab1b45ddf56fa231e9','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab1b45ddf56fa231e9','keep','no');
INSERT INTO "labels" VALUES('tpu_06baab1b45ddf60fa07a3f','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab1b45ddf60fa07a3f','team','vision');
INSERT INTO "labels" VALUES('tpu_06baab1b45ddf70a14b90a','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab1b45ddf70a14b90a','team','vision');
INSERT INTO "labels" VALUES('tpu_06baab37e216a8c31d5a97','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab37e216aa7b59051b','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab37e216ac9c31d9b2','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab37e216aeac642b4c','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab37e216b0971c702d','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab37e216b2e456697c','lab','north');
INSERT INTO "labels" VALUES('tpu_06ba96d284242c48268673','team','speech');
INSERT INTO "labels" VALUES('tpu_06baab463033972aa50f4e','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab4630339c1e70e799','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab463033a0755a3ac1','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab463033a5ae0fdbc8','lab','north');
INSERT INTO "labels" VALUES('tpu_06baab463033a8e0ae1a1b','lab','north');
CREATE TABLE offers (
	id VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	zone VARCHAR NOT NULL, 
	accelerator_type VARCHAR NOT NULL, 
	provisioning_model VARCHAR NOT NULL, 
	max_chips INTEGER, 
	price FLOAT, 
	CONSTRAINT pk_offers PRIMARY KEY (id)
);
INSERT INTO "offers" VALUES('off_06ba96d28424106baa9455','demo','*','v6e-*','*',1024,1.25);
INSERT INTO "offers" VALUES('off_06ba96d28424120a5d2f34','demo','*','v*','*',NULL,NULL);
CREATE TABLE operations (
	id VARCHAR NOT NULL, 
	job_id VARCHAR NOT NULL, 
	tpu_id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	verb VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	done BOOLEAN NOT NULL, 
	failure TEXT, 
	made VARCHAR, 
	reads INTEGER NOT NULL, 
	due_at DATETIME, 
	CONSTRAINT pk_operations PRIMARY KEY (id), 
	CONSTRAINT fk_operations_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "operations" VALUES('op_06ba96d2842435d9b8a714','job_06ba96d284241af728b4fa','tpu_06ba96d284241a42485e3a','projects/demo/locations/us-east5-b/operations/operation-1894006800000-68b1a52107bf3-fa57079b-00000008','create','2030-01-07 09:00:00.000053',1,NULL,'663723263079219207',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d28424388d723104','job_06ba96d284241c7c65c1e5','tpu_06ba96d284241c82e2e662','projects/demo/locations/us-east5-b/operations/operation-1894006800000-d9668408faa85-ee877a8b-0000000a','create','2030-01-07 09:00:00.000056',1,NULL,NULL,1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d284243bd71037d1','job_06ba96d284241eeb1167b3','tpu_06ba96d284241e67a9c378','projects/demo/locations/us-central1-b/operations/operation-1894006800000-9ec22cf0d3195-0dc6b64f-0000000c','create','2030-01-07 09:00:00.000059',1,NULL,NULL,1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d284243ebaf3897a','job_06ba96d2842420d4713d60','tpu_06ba96d2842420c8a70639','projects/demo/locations/us-east5-b/operations/operation-1894006800000-5ebe4fbbd02af-b37a6d41-0000000e','create','2030-01-07 09:00:00.000062',1,NULL,'91524645731172365',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d28424418b0163c1','job_06ba96d2842422f7c1bd87','tpu_06ba96d28424224da5e709','projects/demo/locations/us-east5-b/operations/operation-1894006800000-1757eba45c17a-9e688cbe-00000010','create','2030-01-07 09:00:00.000065',1,NULL,'2432595341393002511',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d28424444a84eb03','job_06ba96d28424245ba91faf','tpu_06ba96d28424247a024204','projects/demo/locations/us-east5-b/operations/operation-1894006800000-97682bb37eb66-d3e94542-00000012','create','2030-01-07 09:00:00.000068',1,NULL,'1920664334741012497',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d284244749a3e80e','job_06ba96d2842426e443df78','tpu_06ba96d28424269558867f','projects/demo/locations/us-east5-b/operations/operation-1894006800000-904038692fb86-d1dcc2be-00000014','create','2030-01-07 09:00:00.000071',1,NULL,'3768921899099226131',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d284244a0870e15c','job_06ba96d284242837ebdcd9','tpu_06ba96d2842428e87a1613','projects/demo/locations/us-east5-b/operations/operation-1894006800000-06d72bff30d7f-b6aaa1d5-00000016','create','2030-01-07 09:00:00.000074',1,NULL,'2831135341480509461',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d284244d09e469e6','job_06ba96d284242a23a7711a','tpu_06ba96d284242a81332876','projects/demo/locations/us-east5-b/operations/operation-1894006800000-c897b06fafd5f-cfc26bb9-00000018','create','2030-01-07 09:00:00.000077',1,NULL,'2648890188490604567',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d284245085940927','job_06ba96d284242c23c6612f','tpu_06ba96d284242c48268673','projects/demo/locations/us-east5-b/operations/operation-1894006800000-78a0a80b141ed-6eacefaa-0000001a','create','2030-01-07 09:00:00.000080',1,NULL,'3268771816730001433',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d28424537e1ea9c5','job_06ba96d284242e1846d424','tpu_06ba96d284242ec17c6279','projects/demo/locations/us-east5-b/operations/operation-1894006800000-1499bbe02fa94-e58e03c1-0000001c','create','2030-01-07 09:00:00.000083',1,NULL,'3469170065708941339',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d2842456964a870c','job_06ba96d2842430cca5a5a1','tpu_06ba96d28424309e4d6e3c','projects/demo/locations/us-east5-b/operations/operation-1894006800000-c1efe6bb52e0d-50efc186-0000001e','create','2030-01-07 09:00:00.000086',1,NULL,'1933505690794459165',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d28424592ba4b180','job_06ba96d2842432fcbd04c3','tpu_06ba96d284243240212ef7','projects/demo/locations/us-east5-b/operations/operation-1894006800000-b88c10ce1dee9-068812ec-00000020','create','2030-01-07 09:00:00.000089',1,NULL,'2293654483273515039',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d9ab32afefdd35f8','job_06ba96d9ab32a1d576d415','tpu_06ba96d28424269558867f','projects/demo/locations/us-east5-b/operations/operation-1894006920000-c948929c28b62-d865a66d-00000023','stop','2030-01-07 09:02:00.000175',1,NULL,'3768921899099226131',1,NULL);
INSERT INTO "operations" VALUES('op_06ba96d9ab32b68b53031d','job_06ba96d9ab32a51db53334','tpu_06ba96d2842428e87a1613','projects/demo/locations/us-east5-b/operations/operation-1894006920000-d94fd0f68c80c-09c79204-00000024','delete','2030-01-07 09:02:00.000182',1,NULL,NULL,1,NULL);
INSERT INTO "operations" VALUES('op_06ba973dcdf8c111ebcd49','job_06ba973dcdf8bc428a1c22','tpu_06ba96d284243240212ef7','projects/demo/locations/us-east5-b/operations/operation-1894008600000-7551f2f15bef6-f41ca83f-00000025','delete','2030-01-07 09:30:00.000705',1,NULL,NULL,1,NULL);
INSERT INTO "operations" VALUES('op_06baab1b45ddfa2b5f6932','job_06baab1b45ddf359acdd98','tpu_06baab1b45ddf34d125e7f','projects/demo/locations/us-east5-b/operations/operation-1894093920001-9b1d023511a48-d6d003c2-00000027','create','2030-01-08 09:12:00.001530',1,NULL,'4419708574872109094',1,NULL);
INSERT INTO "operations" VALUES('op_06baab1b45ddfd402d0baf','job_06baab1b45ddf52e295065','tpu_06baab1b45ddf56fa231e9','projects/demo/locations/us-east5-b/operations/operation-1894093920001-ac05f8482b094-1dc0c5cb-00000029','create','2030-01-08 09:12:00.001533',1,NULL,'44735813325422632',1,NULL);
INSERT INTO "operations" VALUES('op_06baab1b45de0082339e23','job_06baab1b45ddf680ee526e','tpu_06baab1b45ddf60fa07a3f','projects/demo/locations/us-east5-b/operations/operation-1894093920001-40742675f63f9-ba407ac9-0000002b','create','2030-01-08 09:12:00.001536',1,NULL,'1699599202977316906',1,NULL);
INSERT INTO "operations" VALUES('op_06baab1b45de03bdd7d19b','job_06baab1b45ddf798b33c6e','tpu_06baab1b45ddf70a14b90a','projects/demo/locations/us-east5-b/operations/operation-1894093920001-921f2aa98eaad-efce1852-0000002d','create','2030-01-08 09:12:00.001539',1,NULL,'2654827483433533484',1,NULL);
INSERT INTO "operations" VALUES('op_06baab37e216b5313b32b7','job_06baab37e216a8f40048d7','tpu_06baab37e216a8c31d5a97','projects/demo/locations/us-east5-b/operations/operation-1894094400001-87b09a7055a92-a15d3390-0000002f','create','2030-01-08 09:20:00.001717',1,NULL,'1434837045154414638',1,NULL);
INSERT INTO "operations" VALUES('op_06baab37e216b86a1689ad','job_06baab37e216aa5a2b745b','tpu_06baab37e216aa7b59051b','projects/demo/locations/us-east5-b/operations/operation-1894094400001-7dd0ab453fd7a-be9e4d84-00000031','create','2030-01-08 09:20:00.001720',1,NULL,'1260759502521630768',1,NULL);
INSERT INTO "operations" VALUES('op_06baab37e216c0a2121ac5','job_06baab37e216ae5bf49c04','tpu_06baab37e216aeac642b4c','projects/demo/locations/us-east5-b/operations/operation-1894094400001-bebf3f0a25236-08da4d3c-00000033','create','2030-01-08 09:20:00.001728',0,NULL,NULL,0,'2030-01-08 11:50:00.001728');
INSERT INTO "operations" VALUES('op_06baab37e216c336a98d74','job_06baab37e216b0f2686baa','tpu_06baab37e216b0971c702d','projects/demo/locations/us-east5-b/operations/operation-1894094400001-349b3751a9e1d-7afca852-00000035','create','2030-01-08 09:20:00.001731',0,NULL,NULL,0,'2030-01-08 11:50:00.001731');
INSERT INTO "operations" VALUES('op_06baab37e216c6a636425c','job_06baab37e216b2a23d4c9d','tpu_06baab37e216b2e456697c','projects/demo/locations/us-east5-b/operations/operation-1894094400001-1aadb6caf6e81-b105adf6-00000037','create','2030-01-08 09:20:00.001734',0,NULL,NULL,0,'2030-01-08 11:50:00.001734');
INSERT INTO "operations" VALUES('op_06baab37e216c814d30dbc','job_06baab37e216b2a23d4c9d','tpu_06baab37e216b2e456697c','projects/demo/locations/europe-west4-a/operations/operation-1894094400001-0730a4f076642-126b63b9-00000039','create','2030-01-08 09:20:00.001736',0,NULL,NULL,0,'2030-01-08 11:50:00.001736');
INSERT INTO "operations" VALUES('op_06baab39abda5fe8ec01b3','job_06ba96d28424245ba91faf','tpu_06ba96d28424247a024204','projects/demo/locations/us-east5-b/operations/operation-1894094430001-e203471597908-2b33c4d8-0000003a','delete','2030-01-08 09:20:30.001759',1,NULL,NULL,1,NULL);
INSERT INTO "operations" VALUES('op_06baab3add077335354579','job_06baab39abda5d914591ae','tpu_06ba96d28424247a024204','projects/demo/locations/us-east5-b/operations/operation-1894094450001-333bfa9f76a40-3e375fd2-0000003c','create','2030-01-08 09:20:50.001779',0,NULL,NULL,0,'2030-01-08 11:50:50.001779');
INSERT INTO "operations" VALUES('op_06baab429cac62afe6790a','job_06baab429cac5d55c7ed9d','tpu_06baab1b45ddf60fa07a3f','projects/demo/locations/us-east5-b/operations/operation-1894094580001-7ab8ce2f7775d-e2074f8d-0000003d','delete','2030-01-08 09:23:00.001890',1,NULL,NULL,1,NULL);
INSERT INTO "operations" VALUES('op_06baab4630338b5e4af862','job_06baab46303382379deda1','tpu_06ba96d284242c48268673','projects/demo/locations/us-east5-b/operations/operation-1894094640001-c5f34242e6265-40c62f68-0000003e','update','2030-01-08 09:24:00.001931',0,NULL,NULL,0,'2030-01-08 11:54:00.001931');
INSERT INTO "operations" VALUES('op_06baab46303390ffc573d5','job_06baab463033846c4c3935','tpu_06ba96d284242ec17c6279','projects/demo/locations/us-east5-b/operations/operation-1894094640001-fffca8ca0f047-adf1614a-0000003f','stop','2030-01-08 09:24:00.001936',0,NULL,NULL,0,'2030-01-08 11:54:00.001936');
INSERT INTO "operations" VALUES('op_06baab46303395c6f00933','job_06baab46303386156af458','tpu_06ba96d28424309e4d6e3c','projects/demo/locations/us-east5-b/operations/operation-1894094640001-170044bc90e63-762130de-00000040','delete','2030-01-08 09:24:00.001941',0,NULL,NULL,0,'2030-01-08 11:54:00.001941');
CREATE TABLE paces (
	project VARCHAR NOT NULL, 
	tokens FLOAT NOT NULL, 
	counted_at DATETIME NOT NULL, 
	slowed_to FLOAT, 
	slowed_at DATETIME, 
	strikes INTEGER NOT NULL, 
	CONSTRAINT pk_paces PRIMARY KEY (project)
);
INSERT INTO "paces" VALUES('demo',1.0,'2030-01-08 09:24:20.001955',4.5,'2030-01-08 09:24:00.001955',0);
CREATE TABLE pulses (
	part VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	since DATETIME NOT NULL, 
	CONSTRAINT pk_pulses PRIMARY KEY (part)
);
INSERT INTO "pulses" VALUES('web','2030-01-08 09:23:50.001914','2030-01-08 08:32:10.000768');
INSERT INTO "pulses" VALUES('tick','2030-01-08 09:23:50.001915','2030-01-08 08:32:10.000769');
CREATE TABLE removed_users (
	name VARCHAR NOT NULL, 
	CONSTRAINT pk_removed_users PRIMARY KEY (name)
);
CREATE TABLE sessions (
	digest VARCHAR NOT NULL, 
	user VARCHAR NOT NULL, 
	token_id VARCHAR, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_sessions PRIMARY KEY (digest), 
	CONSTRAINT fk_sessions_token_id FOREIGN KEY(token_id) REFERENCES tokens (id) ON DELETE CASCADE, 
	CONSTRAINT fk_sessions_user FOREIGN KEY(user) REFERENCES users (name) ON DELETE CASCADE
);
INSERT INTO "sessions" VALUES('30837831400b01c5c16260c3a014db3a6578e0d399de75c941d118e20fc968b9','victor','tok_06ba96d2842405629f6fbe','2030-01-21 09:00:00.000006');
CREATE TABLE spend_days (
	label VARCHAR NOT NULL, 
	day DATE NOT NULL, 
	owner VARCHAR NOT NULL, 
	value VARCHAR NOT NULL, 
	microdollars BIGINT NOT NULL, 
	chip_ms BIGINT NOT NULL, 
	unpriced_chip_ms BIGINT NOT NULL, 
	CONSTRAINT pk_spend_days PRIMARY KEY (label, day, owner, value)
)
 WITHOUT ROWID

;
INSERT INTO "spend_days" VALUES('','2030-01-07','alice','',5750000,448320000,431760000);
INSERT INTO "spend_days" VALUES('','2030-01-08','alice','',0,269040008,269040008);
INSERT INTO "spend_days" VALUES('keep','2030-01-07','alice','no',4944444,14240000,0);
INSERT INTO "spend_days" VALUES('lab','2030-01-07','alice','north',5750000,448320000,431760000);
INSERT INTO "spend_days" VALUES('lab','2030-01-08','alice','north',0,269040008,269040008);
CREATE TABLE strays (
	name VARCHAR NOT NULL, 
	zone_id VARCHAR NOT NULL, 
	dead BOOLEAN NOT NULL, 
	hourly FLOAT, 
	seen TEXT NOT NULL, 
	CONSTRAINT pk_strays PRIMARY KEY (name), 
	CONSTRAINT fk_strays_zone_id FOREIGN KEY(zone_id) REFERENCES swept_zones (id)
);
INSERT INTO "strays" VALUES('projects/demo/locations/us-east5-b/nodes/released-wxrd15','projects/demo/locations/us-east5-b',0,21.6,'{"name":"projects/demo/locations/us-east5-b/nodes/released-wxrd15","project":"demo","zone":"us-east5-b","kind":"node","state":"READY","accelerator_type":"v6e-8","provisioning_model":"on_demand","labels":{"tpuyard-installation":"12bcce942915a67f","lab":"north","tpuyard-owner":"alice","tpuyard-attempt":"att_06ba96d284244bec62b2c8"},"nodes":["projects/demo/locations/us-east5-b/nodes/released-wxrd15"],"dead":false,"created_at":"2030-01-07T09:00:00.000076Z","age_seconds":87730.002,"estimated_hourly_cost":21.6,"seen_at":"2030-01-08T09:22:10.001850Z"}');
INSERT INTO "strays" VALUES('projects/demo/locations/us-east5-b/nodes/stray','projects/demo/locations/us-east5-b',0,21.6,'{"name":"projects/demo/locations/us-east5-b/nodes/stray","project":"demo","zone":"us-east5-b","kind":"node","state":"READY","accelerator_type":"v6e-8","provisioning_model":"on_demand","labels":{},"nodes":["projects/demo/locations/us-east5-b/nodes/stray"],"dead":false,"created_at":"2030-01-07T09:00:00.000050Z","age_seconds":87730.002,"estimated_hourly_cost":21.6,"seen_at":"2030-01-08T09:22:10.001850Z"}');
INSERT INTO "strays" VALUES('projects/demo/locations/us-east5-b/queuedResources/dead-stray','projects/demo/locations/us-east5-b',1,0.0,'{"name":"projects/demo/locations/us-east5-b/queuedResources/dead-stray","project":"demo","zone":"us-east5-b","kind":"queued_resource","state":"FAILED","accelerator_type":"v6e-8","provisioning_model":"on_demand","labels":{},"nodes":[],"dead":true,"created_at":"2030-01-07T09:00:00.000050Z","age_seconds":87730.002,"estimated_hourly_cost":0.0,"seen_at":"2030-01-08T09:22:10.001850Z"}');
CREATE TABLE swept_zones (
	id VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	zone VARCHAR NOT NULL, 
	due_at DATETIME NOT NULL, 
	swept_at DATETIME, 
	error VARCHAR, 
	CONSTRAINT pk_swept_zones PRIMARY KEY (id), 
	CONSTRAINT uq_swept_zones_project_zone UNIQUE (project, zone)
);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-central1-b','demo','us-central1-b','2030-01-08 09:27:10.001822','2030-01-08 09:22:10.001843',NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-east5-b','demo','us-east5-b','2030-01-08 09:27:10.001822','2030-01-08 09:22:10.001850',NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/asia-east1-c','demo','asia-east1-c','2030-01-08 09:27:10.001822','2030-01-08 09:22:10.001835',NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/asia-northeast1-b','demo','asia-northeast1-b','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/europe-west4-a','demo','europe-west4-a','2030-01-08 09:27:10.001822','2030-01-08 09:22:10.001838',NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/europe-west4-b','demo','europe-west4-b','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/southamerica-west1-a','demo','southamerica-west1-a','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-central1-a','demo','us-central1-a','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-central1-c','demo','us-central1-c','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-central2-b','demo','us-central2-b','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-east1-c','demo','us-east1-c','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-east1-d','demo','us-east1-d','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-east5-a','demo','us-east5-a','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-south1-a','demo','us-south1-a','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-south1-ai1b','demo','us-south1-ai1b','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-west1-c','demo','us-west1-c','2030-01-08 09:27:10.001822',NULL,NULL);
INSERT INTO "swept_zones" VALUES('projects/demo/locations/us-west4-a','demo','us-west4-a','2030-01-08 09:27:10.001822',NULL,NULL);
CREATE TABLE tokens (
	id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	user VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME, 
	CONSTRAINT pk_tokens PRIMARY KEY (id), 
	CONSTRAINT fk_tokens_user FOREIGN KEY(user) REFERENCES users (name) ON DELETE CASCADE, 
	CONSTRAINT uq_tokens_digest UNIQUE (digest)
);
INSERT INTO "tokens" VALUES('tok_0','901d2530ff01176e7fc4a669cc3f8e59f3f8488c24fc2a202b68dec87a299ed1','admin','set at start','2030-01-07 09:00:00.000001',NULL);
INSERT INTO "tokens" VALUES('tok_06ba96d2842403d82c07cd','adb8269cd34be6323a2e5421f49e06867760319c7b9242cfaa85c0a3062fc89e','alice','tests','2030-01-07 09:00:00.000003',NULL);
INSERT INTO "tokens" VALUES('tok_06ba96d2842405629f6fbe','6f4a5990ca745dbaa9ff61f0140aea4d9b215bca451328c73ad4835f79c0b0ae','victor','tests','2030-01-07 09:00:00.000005',NULL);
INSERT INTO "tokens" VALUES('tok_06ba96d284240ce3e70682','bef93067fc1f3830840ee109577687e0e3b46710c2504df5c5fa3a84d16636f7','alice','laptop','2030-01-07 09:00:00.000012','2030-04-07 09:00:00.000012');
CREATE TABLE tpus (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	request TEXT NOT NULL, 
	prices TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	chips_held BIGINT NOT NULL, 
	cost FLOAT, 
	state VARCHAR NOT NULL, 
	reason VARCHAR, 
	message VARCHAR NOT NULL, 
	zone VARCHAR, 
	next_try_at DATETIME, 
	due_at DATETIME, 
	lane VARCHAR NOT NULL, 
	fence INTEGER NOT NULL, 
	lease_until DATETIME, 
	held BOOLEAN NOT NULL, 
	wait_until DATETIME, 
	retry_at DATETIME, 
	failures INTEGER NOT NULL, 
	last_answer VARCHAR, 
	setbacks TEXT NOT NULL, 
	line VARCHAR, 
	line_zones VARCHAR, 
	deaths INTEGER NOT NULL, 
	ttl_seconds FLOAT, 
	ready_at DATETIME, 
	expires_at DATETIME, 
	warned BOOLEAN NOT NULL, 
	heartbeat_at DATETIME, 
	reports TEXT NOT NULL, 
	command_failed_at DATETIME, 
	ending VARCHAR, 
	ending_message VARCHAR, 
	ended_at DATETIME, 
	CONSTRAINT pk_tpus PRIMARY KEY (id)
);
INSERT INTO "tpus" VALUES('tpu_06ba96d284241a42485e3a','ready','alice','demo','{"name":"ready","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north","team":"nlp"},"startup_script":null,"metadata":{"note":"naïve\n''损失''"},"tags":[],"description":"Two\nlines","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000026',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-11 08:30:30.000132','urgent',1,NULL,0,'2030-01-07 11:00:00.000051',NULL,0,NULL,'{}',NULL,NULL,0,345600.0,'2030-01-07 09:00:30.000132','2030-01-11 09:00:30.000132',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d284241c82e2e662','slices','alice','demo','{"name":"slices","accelerator_type":"v6e-16","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":2,"queued":true,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":20.0}','2030-01-07 09:00:00.000028',32,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-10 08:30:30.000132','urgent',1,NULL,0,'2030-01-07 11:00:00.000054',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d284241e67a9c378','v1','alice','demo','{"name":"v1","accelerator_type":"v3-8","zones":["us-central1-b"],"ttl":"3d","runtime_version":null,"provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":"2.15.0"}','{"us-central1-b":null}','2030-01-07 09:00:00.000030',4,0.0,'ready',NULL,'Ready in us-central1-b.','us-central1-b',NULL,'2030-01-10 08:30:10.000094','urgent',1,NULL,0,'2030-01-07 11:00:00.000057',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:10.000094','2030-01-10 09:00:10.000094',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d2842420c8a70639','running','alice','demo','{"name":"running","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":"python train.py","keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":"pip install jax","metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000032',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-08 09:27:10.001829','urgent',18,NULL,0,'2030-01-07 11:00:00.000060',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{"running-o3yar5":{"read_at":"2030-01-08T09:22:10.001829Z","hosts":{}}}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d28424224da5e709','protected','alice','demo','{"name":"protected","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":true,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north","keep":"no"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000034',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-10 08:30:30.000132','urgent',1,NULL,0,'2030-01-07 11:00:00.000063',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d28424247a024204','replaced','alice','demo','{"name":"replaced","accelerator_type":"v5litepod-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv5-lite","provisioning_model":"spot","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"recreate","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":null}','2030-01-07 09:00:00.000036',8,NULL,'provisioning','building','Google is building it in us-east5-b. Last answer: Google took it back in us-east5-b (PREEMPTED).','us-east5-b',NULL,'2030-01-10 08:30:30.000132','creates',5,NULL,0,'2030-01-08 11:20:50.001777',NULL,0,'Google took it back in us-east5-b (PREEMPTED).','{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d28424269558867f','stopped','alice','demo','{"name":"stopped","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000038',8,2.77777927777777766671e-01,'stopped',NULL,'Stopped in us-east5-b. It still expires.','us-east5-b',NULL,'2030-01-10 08:30:30.000132','urgent',5,NULL,0,'2030-01-07 11:00:00.000069',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d2842428e87a1613','deleted','alice','demo','{"name":"deleted","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000040',0,0.27777795,'deleted','requested','Deleted by admin.','us-east5-b',NULL,NULL,'urgent',4,NULL,0,'2030-01-07 11:00:00.000072',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,'requested','Deleted by admin.','2030-01-07 09:02:10.000194');
INSERT INTO "tpus" VALUES('tpu_06ba96d284242a81332876','released','alice','demo','{"name":"released","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000042',0,2.50000086111111130549e-01,'released','released','Released by admin. Whatever is left of it is no longer managed.','us-east5-b',NULL,NULL,'urgent',1,NULL,0,'2030-01-07 11:00:00.000075',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,'released',NULL,'2030-01-07 09:02:00.000163');
INSERT INTO "tpus" VALUES('tpu_06ba96d284242c48268673','updating','alice','demo','{"name":"updating","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"team":"speech"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000044',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-08 09:24:16.882482','urgent',3,NULL,0,'2030-01-07 11:00:00.000078',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d284242ec17c6279','stopping','alice','demo','{"name":"stopping","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000046',8,0.0,'changing','stop','The stop job is under way.','us-east5-b',NULL,'2030-01-08 09:24:17.045602','urgent',3,NULL,0,'2030-01-07 11:00:00.000081',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d28424309e4d6e3c','deleting','alice','demo','{"name":"deleting","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000048',8,0.0,'deleting','requested','Deleted by admin. Waiting for Google to remove it.','us-east5-b',NULL,'2030-01-08 09:24:40.001941','urgent',3,NULL,0,'2030-01-07 11:00:00.000084',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,'requested','Deleted by admin.',NULL);
INSERT INTO "tpus" VALUES('tpu_06ba96d284243240212ef7','ruled-yesterday','alice','demo','{"name":"ruled-yesterday","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north","keep":"no"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:00:00.000050',0,4.944446075,'deleted','cleanup_rule','Deleted by cleanup rule nightly.','us-east5-b',NULL,NULL,'urgent',4,NULL,0,'2030-01-07 11:00:00.000087',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:00:30.000132','2030-01-10 09:00:30.000132',0,NULL,'{}',NULL,'cleanup_rule','Deleted by cleanup rule nightly.','2030-01-07 09:30:10.000719');
INSERT INTO "tpus" VALUES('tpu_06ba96d9ab329b9371a71f','failed','alice','demo','{"name":"failed","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:02:00.000155',0,0.0,'failed','rejected','Google refused it in us-east5-b: Unknown runtime.','us-east5-b',NULL,NULL,'urgent',1,NULL,0,'2030-01-07 11:02:00.000166',NULL,0,'us-east5-b: Unknown runtime.','{}',NULL,NULL,0,259200.0,NULL,NULL,0,NULL,'{}',NULL,'rejected','Google refused it in us-east5-b: Unknown runtime.','2030-01-07 09:02:00.000168');
INSERT INTO "tpus" VALUES('tpu_06ba96d9ab329d64264cd5','adopted','alice','demo','{"name":"adopted","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":null,"on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{},"startup_script":null,"metadata":{},"tags":[],"description":"","network":"default","subnetwork":null,"internal_ips":true,"service_account":"103594706848-compute@developer.gserviceaccount.com","node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-07 09:02:00.000157',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-10 08:32:00.000157','urgent',0,NULL,0,NULL,NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-07 09:02:00.000157','2030-01-10 09:02:00.000157',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab1b45ddf34d125e7f','expiring','alice','demo','{"name":"expiring","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"20m","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:12:00.001523',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-08 09:32:10.001543','urgent',1,NULL,0,'2030-01-08 11:12:00.001528',NULL,0,NULL,'{}',NULL,NULL,0,1200.0,'2030-01-08 09:12:10.001543','2030-01-08 09:32:10.001543',1,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab1b45ddf56fa231e9','ruled-today','alice','demo','{"name":"ruled-today","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north","keep":"no"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:12:00.001525',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-11 08:42:10.001543','urgent',1,NULL,0,'2030-01-08 11:12:00.001531',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-08 09:12:10.001543','2030-01-11 09:12:10.001543',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab1b45ddf60fa07a3f','train-1-m37ygbjwmyrl','alice','demo','{"name":"train-1-m37ygbjwmyrl","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"6h","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north","team":"vision"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:12:00.001526',0,1.83333431944444447125e+00,'deleted','requested','Deleted by hook:train.','us-east5-b',NULL,NULL,'urgent',4,NULL,0,'2030-01-08 11:12:00.001534',NULL,0,NULL,'{}',NULL,NULL,0,21600.0,'2030-01-08 09:12:10.001543','2030-01-08 15:12:10.001543',0,NULL,'{}',NULL,'requested','Deleted by hook:train.','2030-01-08 09:23:10.001898');
INSERT INTO "tpus" VALUES('tpu_06baab1b45ddf70a14b90a','train-2-g6a7hqd7ieab','alice','demo','{"name":"train-2-g6a7hqd7ieab","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"6h","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north","team":"vision"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:12:00.001527',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-08 14:42:10.001543','urgent',1,NULL,0,'2030-01-08 11:12:00.001537',NULL,0,NULL,'{}',NULL,NULL,0,21600.0,'2030-01-08 09:12:10.001543','2030-01-08 15:12:10.001543',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab37e216a8c31d5a97','calling-back','alice','demo','{"name":"calling-back","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":"http://receiver.invalid/events","project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:20:00.001704',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-11 08:50:30.001751','urgent',1,NULL,0,'2030-01-08 11:20:00.001715',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-08 09:20:30.001751','2030-01-11 09:20:30.001751',0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab37e216aa7b59051b','beating','alice','demo','{"name":"beating","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":"10m","idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:20:00.001706',8,0.0,'ready',NULL,'Ready in us-east5-b.','us-east5-b',NULL,'2030-01-08 09:30:30.001751','urgent',1,NULL,0,'2030-01-08 11:20:00.001718',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,'2030-01-08 09:20:30.001751','2030-01-11 09:20:30.001751',0,'2030-01-08 09:20:30.001751','{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab37e216ac9c31d9b2','no-capacity','alice','demo','{"name":"no-capacity","accelerator_type":"v5p-8","zones":["us-east5-b","europe-west4-a"],"ttl":"3d","runtime_version":"v2-alpha-tpuv5","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":16.8,"europe-west4-a":null}','2030-01-08 09:20:00.001708',4,0.0,'pending','no_capacity','Waiting for capacity in us-east5-b, europe-west4-a. Last answer: europe-west4-a: There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).',NULL,'2030-01-08 09:24:25.356614','2030-01-08 10:13:30.001911','creates',10,NULL,0,'2030-01-08 11:20:00.001721',NULL,10,'europe-west4-a: There is no more capacity in the zone "europe-west4-a"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).','{"us-east5-b":{"at":"2030-01-08T09:23:20.001903Z","message":"There is no more capacity in the zone \"us-east5-b\"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).","final":false},"europe-west4-a":{"at":"2030-01-08T09:23:30.001911Z","message":"There is no more capacity in the zone \"europe-west4-a\"; you can try in another zone where Cloud TPU Nodes are offered (see https://cloud.google.com/tpu/docs/regions).","final":false}}','demo/v5p-8/on_demand',' us-east5-b europe-west4-a ',0,259200.0,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab37e216aeac642b4c','queued','alice','demo','{"name":"queued","accelerator_type":"v5p-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv5","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":true,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":16.8}','2030-01-08 09:20:00.001710',4,0.0,'pending','queued','Waiting for Google to find capacity in us-east5-b.','us-east5-b',NULL,'2030-01-08 11:20:00.001726','creates',1,NULL,0,'2030-01-08 11:20:00.001726',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab37e216b0971c702d','building','alice','demo','{"name":"building","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:20:00.001712',8,0.0,'provisioning','building','Google is building it in us-east5-b.','us-east5-b',NULL,'2030-01-08 11:20:00.001729','creates',1,NULL,0,'2030-01-08 11:20:00.001729',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab37e216b2e456697c','racing','alice','demo','{"name":"racing","accelerator_type":"v6e-8","zones":["us-east5-b","europe-west4-a"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":2,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0,"europe-west4-a":10.0}','2030-01-08 09:20:00.001714',16,0.0,'provisioning','building','Google is building it in us-east5-b, europe-west4-a.','us-east5-b',NULL,'2030-01-08 11:20:00.001732','creates',2,NULL,0,'2030-01-08 11:20:00.001732',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab463033972aa50f4e','unanswered','alice','demo','{"name":"unanswered","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:24:00.001943',8,0.0,'pending','asking','Asking us-east5-b. Last answer: Deadline Exceeded.','us-east5-b','2030-01-08 09:24:18.709630','2030-01-08 09:24:18.709630','creates',1,NULL,0,'2030-01-08 11:24:00.001944',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab4630339c1e70e799','in-flight','alice','demo','{"name":"in-flight","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:24:00.001948',8,0.0,'pending','asking','Asking us-east5-b.','us-east5-b',NULL,'2030-01-08 09:25:00.001949','creates',1,'2030-01-08 09:25:00.001949',0,'2030-01-08 11:24:00.001949',NULL,0,NULL,'{}',NULL,NULL,0,259200.0,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab463033a0755a3ac1','slowed','alice','demo','{"name":"slowed","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:24:00.001952',8,0.0,'pending','paced','Waiting its turn, to keep within the project''s rate of creates. Last answer: us-east5-b: Quota exceeded: Maximum number of CreateNode requests per minute for project demo.',NULL,'2030-01-08 09:24:20.001955','2030-01-08 10:14:00.001955','creates',1,NULL,0,'2030-01-08 11:24:00.001953',NULL,0,'us-east5-b: Quota exceeded: Maximum number of CreateNode requests per minute for project demo.','{}','demo',NULL,0,259200.0,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab463033a5ae0fdbc8','paced','alice','demo','{"name":"paced","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:24:00.001957',8,0.0,'pending','paced','Waiting its turn, to keep within the project''s rate of creates.',NULL,'2030-01-08 09:24:20.001955','2030-01-08 10:14:00.001958','creates',0,NULL,0,NULL,NULL,0,NULL,'{}','demo',NULL,0,259200.0,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "tpus" VALUES('tpu_06baab463033a8e0ae1a1b','accepted','alice','demo','{"name":"accepted","accelerator_type":"v6e-8","zones":["us-east5-b"],"ttl":"3d","runtime_version":"v2-alpha-tpuv6e","provisioning_model":"on_demand","reservation":null,"slices":1,"queued":false,"race":1,"max_wait":"2h","on_preemption":"delete","heartbeat_timeout":null,"idle_timeout":null,"protected":false,"command":null,"keep_on_failure":"15m","callback_url":null,"project":"demo","labels":{"lab":"north"},"startup_script":null,"metadata":{},"tags":[],"description":"","network":null,"subnetwork":null,"internal_ips":false,"service_account":null,"node":{},"tensorflow_version":null}','{"us-east5-b":10.0}','2030-01-08 09:24:00.001960',8,0.0,'pending','accepted','Waiting for a worker.',NULL,'2030-01-08 09:24:00.001960','2030-01-08 09:24:20.001960','creates',0,NULL,0,NULL,NULL,0,NULL,'{}',NULL,NULL,0,259200.0,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL);
CREATE TABLE users (
	name VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	max_chips INTEGER, 
	max_ttl VARCHAR, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_users PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('admin','admin',NULL,NULL,'2030-01-07 09:00:00.000001');
INSERT INTO "users" VALUES('alice','member',512,'30d','2030-01-07 09:00:00.000002');
INSERT INTO "users" VALUES('victor','viewer',NULL,NULL,'2030-01-07 09:00:00.000004');
CREATE TABLE zones (
	project VARCHAR NOT NULL, 
	zone VARCHAR NOT NULL, 
	due_at DATETIME NOT NULL, 
	rest_due_at DATETIME NOT NULL, 
	node_pages INTEGER NOT NULL, 
	queued_pages INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	error VARCHAR, 
	CONSTRAINT pk_zones PRIMARY KEY (project, zone)
);
INSERT INTO "zones" VALUES('demo','us-east5-b','2030-01-08 09:24:09.751916','2030-01-08 09:25:29.751916',1,1,0,NULL);
INSERT INTO "zones" VALUES('demo','us-central1-b','2030-01-08 09:24:09.751917','2030-01-08 09:25:29.751917',1,1,0,NULL);
INSERT INTO "zones" VALUES('demo','europe-west4-a','2030-01-08 09:24:09.751918','2030-01-08 09:25:09.751908',1,1,0,NULL);
CREATE INDEX ix_cleanup_rules_due_at ON cleanup_rules (due_at);
CREATE INDEX ix_hook_deliveries_hook ON hook_deliveries (hook, id);
CREATE INDEX ix_hook_deliveries_outcome ON hook_deliveries (hook, outcome, id);
CREATE INDEX ix_swept_zones_due_at ON swept_zones (due_at);
CREATE INDEX ix_tpus_due ON tpus (lane, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX ix_tpus_ended ON tpus (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX ix_tpus_ended_owner ON tpus (owner, state, id) WHERE ended_at IS NOT NULL;
CREATE INDEX ix_tpus_line ON tpus (line, id, line_zones) WHERE line IS NOT NULL;
CREATE INDEX ix_tpus_line_zones ON tpus (line, line_zones) WHERE line_zones IS NOT NULL;
CREATE INDEX ix_tpus_live ON tpus (id) WHERE ended_at IS NULL;
CREATE INDEX ix_tpus_live_owner ON tpus (owner, ended_at, id, chips_held) WHERE ended_at IS NULL;
CREATE INDEX ix_tpus_name ON tpus (name, id);
CREATE INDEX ix_tpus_owner ON tpus (owner, id);
CREATE INDEX ix_tpus_state ON tpus (state, id);
CREATE UNIQUE INDEX uq_tpus_live_name ON tpus (name) WHERE ended_at IS NULL;
CREATE INDEX ix_attempts_removing ON attempts (removing_since) WHERE removing_since IS NOT NULL;
CREATE INDEX ix_attempts_tpu ON attempts (tpu_id, closed_at);
CREATE INDEX ix_attempts_watched ON attempts (project, zone, busy) WHERE closed_at IS NULL;
CREATE UNIQUE INDEX uq_attempts_open_name ON attempts (project, zone, kind, name) WHERE closed_at IS NULL;
CREATE INDEX ix_callbacks_due ON callbacks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_callbacks_receiver ON callbacks (receiver, send_at, id);
CREATE INDEX ix_callbacks_tpu_id ON callbacks (tpu_id);
CREATE INDEX ix_claims_offer ON claims (offer_id, tpu_id, chips);
CREATE INDEX ix_events_actor ON events (actor, id, type) WHERE actor != 'tpuyard';
CREATE INDEX ix_events_at ON events (at);
CREATE INDEX ix_events_audit ON events (id, actor, type) WHERE actor != 'tpuyard';
CREATE INDEX ix_events_tpu ON events (tpu_id, id);
CREATE INDEX ix_jobs_kind ON jobs (kind, id) WHERE kind NOT IN ('provision', 'teardown');
CREATE INDEX ix_jobs_state ON jobs (state, id) WHERE state != 'succeeded';
CREATE INDEX ix_jobs_tpu ON jobs (tpu_id, id);
CREATE INDEX ix_labels_pair ON labels ("key", value, tpu_id);
CREATE INDEX ix_strays_zone_id ON strays (zone_id);
CREATE INDEX ix_tokens_user ON tokens (user);
CREATE INDEX ix_operations_due ON operations (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_operations_job_id ON operations (job_id);
CREATE INDEX ix_sessions_expires_at ON sessions (expires_at);
CREATE INDEX ix_sessions_token_id ON sessions (token_id);
CREATE INDEX ix_sessions_user ON sessions (user);
COMMIT;
