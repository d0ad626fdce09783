BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE events (
	run_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	data TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	PRIMARY KEY (run_id, position)
);
INSERT INTO "events" VALUES('ec4ce58c',1,'run-started','{"at":1799063888.4959323,"id":"ec4ce58c","place":{"forge":"local","repository":"/sample/my shop","checkout":"/sample/my shop"},"ticket":{"name":"ready-b24d6d","slug":"ready-b24d6d","title":"ready","text":"ready","number":null,"url":null,"digest":"b24d6d33736ecd56","edited_at":null},"base":"main","branch":"undraft/ready-b24d6d","settings":{"agent":{"name":"command","model":null,"command":"AGENT_COMMAND","sandbox":"none","env":[],"expose":[],"timeout":"3600.000000s"},"build":{"plan":"none","max_revisions":5,"merge":"never","setup":[],"copy":[]},"ci":{"commands":["grep -q fixed app.py || { echo ''FAILED test_total: expected 3, got 2''; exit 1; }"],"required":[],"grace":"180.000000s","timeout":"3600.000000s"},"review":{"panel":[{"lens":"adversarial","agent":null,"model":null},{"lens":"edge-case","agent":null,"model":null}],"ledger":true,"max_rounds":10},"stories":{"source":null,"path":null,"skill":null},"budget":{"ticket_usd":25.0,"ticket_calls":40,"day_usd":200.0}},"flags":{},"payer":{"description":"whatever account your program uses, if any; the dollar caps apply only if it prints its cost","billed":null,"logged_in":true},"identity":null,"pull":null,"heard":[],"label":null,"spec":null}',1);
INSERT INTO "events" VALUES('ec4ce58c',2,'workspace-ready','{"at":1799063888.6192765,"baseline":"e5d8beb32b76849e8250c60517cfd13ec9d158af","tip":null,"conflicts":[]}',1);
INSERT INTO "events" VALUES('ec4ce58c',3,'call-started','{"at":1799063888.6659114,"number":1,"key":"implement/0","role":"implement","agent":"command","log":"/sample/undraft/logs/ec4ce58c/001-implement.log"}',1);
INSERT INTO "events" VALUES('ec4ce58c',4,'call-finished','{"at":1799063888.7938678,"number":1,"result":{"outcome":"answered","answer":{"status":"done","summary":"Fixed the total.","checks":[],"answers":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('ec4ce58c',5,'implemented','{"at":1799063888.872812,"work":{"status":"done","summary":"Fixed the total.","checks":[],"answers":[]}}',1);
INSERT INTO "events" VALUES('ec4ce58c',6,'delivered','{"at":1799063889.0227823,"commit":"8c4fe19f0636aad86376fa2adadf1a9244547869","pull":{"number":1,"url":"undraft/ready-b24d6d","title":"ready","body":"Fixed the total.","author":"undraft","branch":"undraft/ready-b24d6d","base":"main","head":"8c4fe19f0636aad86376fa2adadf1a9244547869","state":"open","is_draft":true,"is_fork":false,"is_conflicted":false},"withheld":[]}',1);
INSERT INTO "events" VALUES('ec4ce58c',7,'ci-read','{"at":1799063889.1485412,"verdict":{"commit":"8c4fe19f0636aad86376fa2adadf1a9244547869","status":"green","cause":null,"reason":"CI on 8c4fe19 is green","failed":[],"pending":[],"passed":["grep -q fixed app.py || { echo ''FAILED test_total: expected 3, got 2''; exit 1; }"],"notes":[],"more_outside_draft":false}}',1);
INSERT INTO "events" VALUES('ec4ce58c',8,'call-started','{"at":1799063889.24032,"number":2,"key":"ec4ce58c-1-8c4fe19f0636/b4ee57ea679b33f6/1-adversarial","role":"review","agent":"command","log":"/sample/undraft/logs/ec4ce58c/002-review.log"}',1);
INSERT INTO "events" VALUES('ec4ce58c',9,'call-started','{"at":1799063889.2537222,"number":3,"key":"ec4ce58c-1-8c4fe19f0636/c0aac59c47600cea/2-edge-case","role":"review","agent":"command","log":"/sample/undraft/logs/ec4ce58c/003-review.log"}',1);
INSERT INTO "events" VALUES('ec4ce58c',10,'call-finished','{"at":1799063889.3520987,"number":2,"result":{"outcome":"answered","answer":{"findings":[{"path":"app.py","line":1,"severity":"low","body":"Could be clearer","repeat_of":null,"same_as":null}],"fixed":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('ec4ce58c',11,'call-finished','{"at":1799063889.360405,"number":3,"result":{"outcome":"answered","answer":{"findings":[{"path":"app.py","line":1,"severity":"low","body":"Could be clearer","repeat_of":null,"same_as":null}],"fixed":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('ec4ce58c',12,'call-started','{"at":1799063889.372645,"number":4,"key":"ec4ce58c-1-8c4fe19f0636/888bd3b247501af6/judge","role":"judge","agent":"command","log":"/sample/undraft/logs/ec4ce58c/004-judge.log"}',1);
INSERT INTO "events" VALUES('ec4ce58c',13,'call-finished','{"at":1799063889.4912372,"number":4,"result":{"outcome":"answered","answer":{"findings":[{"path":"app.py","line":1,"severity":"low","body":"Could be clearer","repeat_of":null,"same_as":null}],"fixed":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('ec4ce58c',14,'reviewed','{"at":1799063889.533282,"outcome":{"commit":"8c4fe19f0636aad86376fa2adadf1a9244547869","round":1,"findings":[{"id":"F33af60b","path":"app.py","line":1,"severity":"low","body":"Could be clearer","url":""}],"gaps":[],"flags":[],"notes":[],"url":""}}',1);
INSERT INTO "events" VALUES('ec4ce58c',15,'became-ready','{"at":1799063889.6263506,"kept_workspace":null}',1);
INSERT INTO "events" VALUES('c54bc201',1,'run-started','{"at":1799063891.5086114,"id":"c54bc201","place":{"forge":"local","repository":"/sample/my shop","checkout":"/sample/my shop"},"ticket":{"name":"planned-9b0f1b","slug":"planned-9b0f1b","title":"planned","text":"planned","number":null,"url":null,"digest":"9b0f1b10aff55228","edited_at":null},"base":"main","branch":"undraft/planned-9b0f1b","settings":{"agent":{"name":"command","model":null,"command":"AGENT_COMMAND","sandbox":"none","env":[],"expose":[],"timeout":"3600.000000s"},"build":{"plan":"human","max_revisions":5,"merge":"never","setup":[],"copy":[]},"ci":{"commands":["grep -q fixed app.py || { echo ''FAILED test_total: expected 3, got 2''; exit 1; }"],"required":[],"grace":"180.000000s","timeout":"3600.000000s"},"review":{"panel":[{"lens":"adversarial","agent":null,"model":null},{"lens":"edge-case","agent":null,"model":null}],"ledger":true,"max_rounds":10},"stories":{"source":null,"path":null,"skill":null},"budget":{"ticket_usd":25.0,"ticket_calls":40,"day_usd":200.0}},"flags":{"build":{"plan":"human"}},"payer":{"description":"whatever account your program uses, if any; the dollar caps apply only if it prints its cost","billed":null,"logged_in":true},"identity":null,"pull":null,"heard":[],"label":null,"spec":null}',1);
INSERT INTO "events" VALUES('c54bc201',2,'call-started','{"at":1799063891.6387384,"number":1,"key":"plan/0/1","role":"plan","agent":"command","log":"/sample/undraft/logs/c54bc201/001-plan.log"}',1);
INSERT INTO "events" VALUES('c54bc201',3,'call-finished','{"at":1799063891.7804651,"number":1,"result":{"outcome":"answered","answer":{"plan":"Fix app.py.","criteria":["It is fixed"],"questions":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('c54bc201',4,'planned','{"at":1799063891.7965233,"plan":{"plan":"Fix app.py.","criteria":["It is fixed"],"questions":[]}}',1);
INSERT INTO "events" VALUES('c54bc201',5,'parked','{"at":1799063891.804318,"gate":"plan","reason":"the plan needs your approval","kept_workspace":null}',1);
INSERT INTO "events" VALUES('d44bba31',1,'run-started','{"at":1799063893.6140919,"id":"d44bba31","place":{"forge":"local","repository":"/sample/my shop","checkout":"/sample/my shop"},"ticket":{"name":"spec","slug":"spec","title":"Spec","text":"Spec","number":null,"url":null,"digest":"stories","edited_at":null},"base":"main","branch":"undraft/spec","settings":{"agent":{"name":"command","model":null,"command":"AGENT_COMMAND","sandbox":"none","env":[],"expose":[],"timeout":"3600.000000s"},"build":{"plan":"none","max_revisions":5,"merge":"never","setup":[],"copy":[]},"ci":{"commands":["grep -q fixed app.py || { echo ''FAILED test_total: expected 3, got 2''; exit 1; }"],"required":[],"grace":"180.000000s","timeout":"3600.000000s"},"review":{"panel":[{"lens":"adversarial","agent":null,"model":null},{"lens":"edge-case","agent":null,"model":null}],"ledger":true,"max_rounds":10},"stories":{"source":null,"path":null,"skill":null},"budget":{"ticket_usd":25.0,"ticket_calls":40,"day_usd":200.0}},"flags":{},"payer":{"description":"whatever account your program uses, if any; the dollar caps apply only if it prints its cost","billed":null,"logged_in":true},"identity":null,"pull":null,"heard":[],"label":null,"spec":{"source":"stories","path":"spec","scope":{"story":null,"epic":null,"max_stories":null,"step":false},"skill":null,"fork":"e5d8beb32b76849e8250c60517cfd13ec9d158af","checkout_branch":"main"}}',1);
INSERT INTO "events" VALUES('d44bba31',2,'workspace-ready','{"at":1799063893.6648579,"baseline":"e5d8beb32b76849e8250c60517cfd13ec9d158af","tip":null,"conflicts":[]}',1);
INSERT INTO "events" VALUES('d44bba31',3,'spec-taken-in','{"at":1799063893.7216759,"seen":{},"changed":0}',1);
INSERT INTO "events" VALUES('d44bba31',4,'workspace-ready','{"at":1799063893.7529633,"baseline":"e5d8beb32b76849e8250c60517cfd13ec9d158af","tip":null,"conflicts":[]}',1);
INSERT INTO "events" VALUES('d44bba31',5,'stories-validated','{"at":1799063893.7745268,"stories":2,"notes":[]}',1);
INSERT INTO "events" VALUES('d44bba31',6,'story-picked','{"at":1799063893.7745268,"story":{"id":"1","title":"One","description":"First","spec_checkpoint":false,"done_checkpoint":true,"invoke_dev_with":"","epic":null},"baseline":"e5d8beb32b76849e8250c60517cfd13ec9d158af","is_alone":false}',1);
INSERT INTO "events" VALUES('d44bba31',7,'workspace-ready','{"at":1799063893.7990437,"baseline":"e5d8beb32b76849e8250c60517cfd13ec9d158af","tip":null,"conflicts":[]}',1);
INSERT INTO "events" VALUES('d44bba31',8,'call-started','{"at":1799063893.8382125,"number":1,"key":"story/0","role":"story","agent":"command","log":"/sample/undraft/logs/d44bba31/001-story.log"}',1);
INSERT INTO "events" VALUES('d44bba31',9,'call-finished','{"at":1799063893.9088292,"number":1,"result":{"outcome":"answered","answer":{"status":"done","summary":"Fixed the total.","checks":[],"answers":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('d44bba31',10,'implemented','{"at":1799063894.0118117,"work":{"status":"done","summary":"Fixed the total.","checks":[],"answers":[]}}',1);
INSERT INTO "events" VALUES('d44bba31',11,'delivered','{"at":1799063894.1806955,"commit":"c7d13d99918035e1247675f2b9d91f661e4c20de","pull":{"number":2,"url":"undraft/spec","title":"Spec","body":"Stories of spec, one after another. Undraft''s status comment lists them.","author":"undraft","branch":"undraft/spec","base":"main","head":"c7d13d99918035e1247675f2b9d91f661e4c20de","state":"open","is_draft":true,"is_fork":false,"is_conflicted":false},"withheld":[]}',1);
INSERT INTO "events" VALUES('d44bba31',12,'ci-read','{"at":1799063894.3006425,"verdict":{"commit":"c7d13d99918035e1247675f2b9d91f661e4c20de","status":"green","cause":null,"reason":"CI on c7d13d9 is green","failed":[],"pending":[],"passed":["grep -q fixed app.py || { echo ''FAILED test_total: expected 3, got 2''; exit 1; }"],"notes":[],"more_outside_draft":false}}',1);
INSERT INTO "events" VALUES('d44bba31',13,'call-started','{"at":1799063894.3847563,"number":2,"key":"d44bba31-1-c7d13d999180/8cf2ffe2f1865920/1-adversarial","role":"review","agent":"command","log":"/sample/undraft/logs/d44bba31/002-review.log"}',1);
INSERT INTO "events" VALUES('d44bba31',14,'call-started','{"at":1799063894.4020612,"number":3,"key":"d44bba31-1-c7d13d999180/06a313547836c8ef/2-edge-case","role":"review","agent":"command","log":"/sample/undraft/logs/d44bba31/003-review.log"}',1);
INSERT INTO "events" VALUES('d44bba31',15,'call-finished','{"at":1799063894.5120397,"number":2,"result":{"outcome":"answered","answer":{"findings":[{"path":"app.py","line":1,"severity":"low","body":"Could be clearer","repeat_of":null,"same_as":null}],"fixed":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('d44bba31',16,'call-finished','{"at":1799063894.5299673,"number":3,"result":{"outcome":"answered","answer":{"findings":[{"path":"app.py","line":1,"severity":"low","body":"Could be clearer","repeat_of":null,"same_as":null}],"fixed":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('d44bba31',17,'call-started','{"at":1799063894.5435193,"number":4,"key":"d44bba31-1-c7d13d999180/ed9b92b492074173/judge","role":"judge","agent":"command","log":"/sample/undraft/logs/d44bba31/004-judge.log"}',1);
INSERT INTO "events" VALUES('d44bba31',18,'call-finished','{"at":1799063894.6143959,"number":4,"result":{"outcome":"answered","answer":{"findings":[{"path":"app.py","line":1,"severity":"low","body":"Could be clearer","repeat_of":null,"same_as":null}],"fixed":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('d44bba31',19,'reviewed','{"at":1799063894.653909,"outcome":{"commit":"c7d13d99918035e1247675f2b9d91f661e4c20de","round":1,"findings":[{"id":"Fbec3cff","path":"app.py","line":1,"severity":"low","body":"Could be clearer","url":""}],"gaps":[],"flags":[],"notes":[],"url":""}}',1);
INSERT INTO "events" VALUES('d44bba31',20,'story-finished','{"at":1799063894.6653385,"story":"1"}',1);
INSERT INTO "events" VALUES('d44bba31',21,'workspace-ready','{"at":1799063894.718241,"baseline":"e5d8beb32b76849e8250c60517cfd13ec9d158af","tip":"c7d13d99918035e1247675f2b9d91f661e4c20de","conflicts":[]}',1);
INSERT INTO "events" VALUES('d44bba31',22,'stories-validated','{"at":1799063894.7582488,"stories":2,"notes":[]}',1);
INSERT INTO "events" VALUES('d44bba31',23,'checkpoint-pause','{"at":1799063894.7582488,"reason":"story 1 is done, and story 2 is next"}',1);
INSERT INTO "events" VALUES('d44bba31',24,'parked','{"at":1799063894.7920861,"gate":"checkpoint","reason":"story 1 is done, and story 2 is next","kept_workspace":"/sample/undraft/workspaces/d44bba31/tree"}',1);
INSERT INTO "events" VALUES('c2c2350d',1,'run-started','{"at":1799063895.9384148,"id":"c2c2350d","place":{"forge":"local","repository":"/sample/my shop","checkout":"/sample/my shop"},"ticket":{"name":"asking-8636c9","slug":"asking-8636c9","title":"asking","text":"asking","number":null,"url":null,"digest":"8636c9478370900b","edited_at":null},"base":"main","branch":"undraft/asking-8636c9","settings":{"agent":{"name":"command","model":null,"command":"AGENT_COMMAND","sandbox":"none","env":[],"expose":[],"timeout":"3600.000000s"},"build":{"plan":"none","max_revisions":5,"merge":"never","setup":[],"copy":[]},"ci":{"commands":["grep -q fixed app.py || { echo ''FAILED test_total: expected 3, got 2''; exit 1; }"],"required":[],"grace":"180.000000s","timeout":"3600.000000s"},"review":{"panel":[{"lens":"adversarial","agent":null,"model":null},{"lens":"edge-case","agent":null,"model":null}],"ledger":true,"max_rounds":10},"stories":{"source":null,"path":null,"skill":null},"budget":{"ticket_usd":25.0,"ticket_calls":40,"day_usd":200.0}},"flags":{},"payer":{"description":"whatever account your program uses, if any; the dollar caps apply only if it prints its cost","billed":null,"logged_in":true},"identity":null,"pull":null,"heard":[],"label":null,"spec":null}',1);
INSERT INTO "events" VALUES('c2c2350d',2,'workspace-ready','{"at":1799063895.9999034,"baseline":"e5d8beb32b76849e8250c60517cfd13ec9d158af","tip":null,"conflicts":[]}',1);
INSERT INTO "events" VALUES('c2c2350d',3,'call-started','{"at":1799063896.0242972,"number":1,"key":"implement/0","role":"implement","agent":"command","log":"/sample/undraft/logs/c2c2350d/001-implement.log"}',1);
INSERT INTO "events" VALUES('c2c2350d',4,'call-finished','{"at":1799063896.122236,"number":1,"result":{"outcome":"answered","answer":{"status":"needs_clarification","summary":"Which currency?","checks":[],"answers":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('c2c2350d',5,'question-asked','{"at":1799063896.128441,"question":"Which currency?"}',1);
INSERT INTO "events" VALUES('c2c2350d',6,'work-saved','{"at":1799063896.2919343,"commit":"a159f6e710e46e372b16581700dadf05048a7fa3","withheld":[]}',1);
INSERT INTO "events" VALUES('c2c2350d',7,'parked','{"at":1799063896.3552558,"gate":"question","reason":"Which currency?","kept_workspace":null}',1);
INSERT INTO "events" VALUES('d442f38a',1,'run-started','{"at":1799063897.7271707,"id":"d442f38a","place":{"forge":"local","repository":"/sample/my shop","checkout":"/sample/my shop"},"ticket":{"name":"failed-5d28a9","slug":"failed-5d28a9","title":"failed","text":"failed","number":null,"url":null,"digest":"5d28a90f4498a814","edited_at":null},"base":"main","branch":"undraft/failed-5d28a9","settings":{"agent":{"name":"command","model":null,"command":"AGENT_COMMAND","sandbox":"none","env":[],"expose":[],"timeout":"3600.000000s"},"build":{"plan":"none","max_revisions":5,"merge":"never","setup":[],"copy":[]},"ci":{"commands":["grep -q fixed app.py || { echo ''FAILED test_total: expected 3, got 2''; exit 1; }"],"required":[],"grace":"180.000000s","timeout":"3600.000000s"},"review":{"panel":[{"lens":"adversarial","agent":null,"model":null},{"lens":"edge-case","agent":null,"model":null}],"ledger":true,"max_rounds":10},"stories":{"source":null,"path":null,"skill":null},"budget":{"ticket_usd":25.0,"ticket_calls":40,"day_usd":200.0}},"flags":{},"payer":{"description":"whatever account your program uses, if any; the dollar caps apply only if it prints its cost","billed":null,"logged_in":true},"identity":null,"pull":null,"heard":[],"label":null,"spec":null}',1);
INSERT INTO "events" VALUES('d442f38a',2,'workspace-ready','{"at":1799063897.8279767,"baseline":"e5d8beb32b76849e8250c60517cfd13ec9d158af","tip":null,"conflicts":[]}',1);
INSERT INTO "events" VALUES('d442f38a',3,'call-started','{"at":1799063897.8524435,"number":1,"key":"implement/0","role":"implement","agent":"command","log":"/sample/undraft/logs/d442f38a/001-implement.log"}',1);
INSERT INTO "events" VALUES('d442f38a',4,'call-finished','{"at":1799063897.9525113,"number":1,"result":{"outcome":"crashed","answer":null,"reason":"command exited 1","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('d442f38a',5,'stopping','{"at":1799063897.9608302,"ending":"failed","reason":"command exited 1","may_push":true}',1);
INSERT INTO "events" VALUES('d442f38a',6,'work-saved','{"at":1799063898.1343026,"commit":"ff2bd0cf5c6749f1528e1c890807749dc1be063d","withheld":[]}',1);
INSERT INTO "events" VALUES('d442f38a',7,'stopped','{"at":1799063898.2022886,"kept_workspace":null,"problems":[]}',1);
INSERT INTO "events" VALUES('eb36f489',1,'run-started','{"at":1799063899.5507054,"id":"eb36f489","place":{"forge":"local","repository":"/sample/my shop","checkout":"/sample/my shop"},"ticket":{"name":"waiting-80cfa3","slug":"waiting-80cfa3","title":"waiting","text":"waiting","number":null,"url":null,"digest":"80cfa3e7f28dde4d","edited_at":null},"base":"main","branch":"undraft/waiting-80cfa3","settings":{"agent":{"name":"command","model":null,"command":"AGENT_COMMAND","sandbox":"none","env":[],"expose":[],"timeout":"3600.000000s"},"build":{"plan":"none","max_revisions":5,"merge":"never","setup":[],"copy":[]},"ci":{"commands":["sleep 5"],"required":[],"grace":"180.000000s","timeout":"3600.000000s"},"review":{"panel":[{"lens":"adversarial","agent":null,"model":null},{"lens":"edge-case","agent":null,"model":null}],"ledger":true,"max_rounds":10},"stories":{"source":null,"path":null,"skill":null},"budget":{"ticket_usd":25.0,"ticket_calls":40,"day_usd":200.0}},"flags":{},"payer":{"description":"whatever account your program uses, if any; the dollar caps apply only if it prints its cost","billed":null,"logged_in":true},"identity":null,"pull":null,"heard":[],"label":null,"spec":null}',1);
INSERT INTO "events" VALUES('eb36f489',2,'workspace-ready','{"at":1799063899.6062412,"baseline":"e5d8beb32b76849e8250c60517cfd13ec9d158af","tip":null,"conflicts":[]}',1);
INSERT INTO "events" VALUES('eb36f489',3,'call-started','{"at":1799063899.6276286,"number":1,"key":"implement/0","role":"implement","agent":"command","log":"/sample/undraft/logs/eb36f489/001-implement.log"}',1);
INSERT INTO "events" VALUES('eb36f489',4,'call-finished','{"at":1799063899.7058985,"number":1,"result":{"outcome":"answered","answer":{"status":"done","summary":"Fixed the total.","checks":[],"answers":[]},"reason":"","cost_usd":null,"session":null,"available_at":null}}',1);
INSERT INTO "events" VALUES('eb36f489',5,'implemented','{"at":1799063899.755562,"work":{"status":"done","summary":"Fixed the total.","checks":[],"answers":[]}}',1);
INSERT INTO "events" VALUES('eb36f489',6,'delivered','{"at":1799063899.8443553,"commit":"a090f7846934a3934e04d9c1127f17336a3f1167","pull":{"number":3,"url":"undraft/waiting-80cfa3","title":"waiting","body":"Fixed the total.","author":"undraft","branch":"undraft/waiting-80cfa3","base":"main","head":"a090f7846934a3934e04d9c1127f17336a3f1167","state":"open","is_draft":true,"is_fork":false,"is_conflicted":false},"withheld":[]}',1);
CREATE TABLE labellings (
	repository TEXT NOT NULL, 
	issue INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (repository, issue, at)
);
CREATE TABLE local_pulls (
	number INTEGER NOT NULL, 
	repository TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "local_pulls" VALUES(1,'/sample/my shop','undraft/ready-b24d6d','{"pull":{"number":1,"url":"undraft/ready-b24d6d","title":"ready","body":"Fixed the total.","author":"undraft","branch":"undraft/ready-b24d6d","base":"main","head":"8c4fe19f0636aad86376fa2adadf1a9244547869","state":"open","is_draft":false,"is_fork":false,"is_conflicted":false},"reviews":[{"id":"review:735dff2f46edbdbb","url":"","author":{"login":"undraft","can_write":true,"is_bot":false},"body":"### Review of 8c4fe19: 1 finding, none blocking\n\n<!-- round {\"commit\":\"8c4fe19f0636aad86376fa2adadf1a9244547869\",\"base\":\"main\"} -->","at":1799063889.4987571,"key":"review:735dff2f46edbdbb","state":"commented","commit":"8c4fe19f0636aad86376fa2adadf1a9244547869"}],"threads":[{"id":"thread-1","review_id":"review:735dff2f46edbdbb","path":"app.py","line":1,"resolved_by":null,"is_outdated":false,"posts":[{"id":"finding:F33af60b:low","url":"thread-1","author":{"login":"undraft","can_write":true,"is_bot":false},"body":"**low** · F33af60b\n\nCould be clearer","at":1799063889.4990962,"key":"finding:F33af60b:low"}]}],"comments":[{"id":"status","url":"","author":{"login":"undraft","can_write":true,"is_bot":false},"body":"### Undraft: Ready\n\nCI on 8c4fe19 is green, and the review blocks nothing\n\n- **Commit:** 8c4fe19f0636aad86376fa2adadf1a9244547869\n- **CI:** CI on 8c4fe19 is green\n- **Review:** comment in round 1\n- **Cost:** unknown for 4 agent calls","at":1799063889.6176276,"key":"status"}],"verdict":{"commit":"8c4fe19f0636aad86376fa2adadf1a9244547869","status":"green","cause":null,"reason":"CI on 8c4fe19 is green","failed":[],"pending":[],"passed":["grep -q fixed app.py || { echo ''FAILED test_total: expected 3, got 2''; exit 1; }"],"notes":[],"more_outside_draft":false},"verdict_for":["8c4fe19f0636aad86376fa2adadf1a9244547869",1799063889.0227823]}');
INSERT INTO "local_pulls" VALUES(2,'/sample/my shop','undraft/spec','{"pull":{"number":2,"url":"undraft/spec","title":"Spec","body":"Stories of spec, one after another. Undraft''s status comment lists them.","author":"undraft","branch":"undraft/spec","base":"main","head":"c7d13d99918035e1247675f2b9d91f661e4c20de","state":"open","is_draft":true,"is_fork":false,"is_conflicted":false},"reviews":[{"id":"review:4a43a91c39330416","url":"","author":{"login":"undraft","can_write":true,"is_bot":false},"body":"### Review of e5d8beb..c7d13d9: 1 finding, none blocking\n\n<!-- round {\"commit\":\"c7d13d99918035e1247675f2b9d91f661e4c20de\",\"base\":\"main\",\"since\":\"e5d8beb32b76849e8250c60517cfd13ec9d158af\"} -->","at":1799063894.6270814,"key":"review:4a43a91c39330416","state":"commented","commit":"c7d13d99918035e1247675f2b9d91f661e4c20de"}],"threads":[{"id":"thread-1","review_id":"review:4a43a91c39330416","path":"app.py","line":1,"resolved_by":null,"is_outdated":false,"posts":[{"id":"finding:Fbec3cff:low","url":"thread-1","author":{"login":"undraft","can_write":true,"is_bot":false},"body":"**low** · Fbec3cff\n\nCould be clearer","at":1799063894.627413,"key":"finding:Fbec3cff:low"}]}],"comments":[{"id":"status","url":"","author":{"login":"undraft","can_write":true,"is_bot":false},"body":"### Undraft: Needs you\n\nstory 1 is done, and story 2 is next\n\n- **Commit:** c7d13d99918035e1247675f2b9d91f661e4c20de\n- **CI:** CI on c7d13d9 is green\n- **Review:** comment in round 1\n- **Cost:** unknown for 4 agent calls\n\n**Stories, latest first**\n- 1: One (finished)\n\nTo continue: `undraft resume d44bba31`. Or comment here: `/undraft approve` to go on, or `/undraft reply` with what to change.","at":1799063894.78768,"key":"status"}],"verdict":{"commit":"c7d13d99918035e1247675f2b9d91f661e4c20de","status":"green","cause":null,"reason":"CI on c7d13d9 is green","failed":[],"pending":[],"passed":["grep -q fixed app.py || { echo ''FAILED test_total: expected 3, got 2''; exit 1; }"],"notes":[],"more_outside_draft":false},"verdict_for":["c7d13d99918035e1247675f2b9d91f661e4c20de",1799063894.1806955]}');
INSERT INTO "local_pulls" VALUES(3,'/sample/my shop','undraft/waiting-80cfa3','{"pull":{"number":3,"url":"undraft/waiting-80cfa3","title":"waiting","body":"Fixed the total.","author":"undraft","branch":"undraft/waiting-80cfa3","base":"main","head":"a090f7846934a3934e04d9c1127f17336a3f1167","state":"open","is_draft":true,"is_fork":false,"is_conflicted":false},"reviews":[],"threads":[],"comments":[],"verdict":null,"verdict_for":null}');
CREATE TABLE pauses (
	cause TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	until DOUBLE NOT NULL, 
	strikes INTEGER NOT NULL, 
	PRIMARY KEY (cause)
);
CREATE TABLE runs (
	id TEXT NOT NULL, 
	claim TEXT, 
	repository TEXT NOT NULL, 
	ticket TEXT NOT NULL, 
	title TEXT NOT NULL, 
	state TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	gate TEXT, 
	head TEXT, 
	url TEXT, 
	holder TEXT, 
	base TEXT, 
	mark TEXT, 
	machine TEXT, 
	issue INTEGER, 
	pull INTEGER, 
	cost_usd DOUBLE, 
	held_until DOUBLE, 
	due_at DOUBLE, 
	queued_until DOUBLE, 
	seeks_slot_since DOUBLE, 
	cues INTEGER DEFAULT '0' NOT NULL, 
	started_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	length INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (claim)
);
INSERT INTO "runs" VALUES('ec4ce58c','/sample/my shop
ready-b24d6d','/sample/my shop','ready-b24d6d','ready','ready','CI on 8c4fe19 is green, and the review blocks nothing','undraft/ready-b24d6d',NULL,'8c4fe19f0636aad86376fa2adadf1a9244547869','undraft/ready-b24d6d',NULL,'main',NULL,'c073d9d89d76',NULL,1,NULL,NULL,NULL,NULL,NULL,0,1.79906388849593234062e+09,1.79906388962635064125e+09,15);
INSERT INTO "runs" VALUES('c54bc201','/sample/my shop
planned-9b0f1b','/sample/my shop','planned-9b0f1b','planned','needs_you','the plan needs your approval','undraft/planned-9b0f1b','plan',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1.7990638915086114406e+09,1.79906389180431795123e+09,5);
INSERT INTO "runs" VALUES('d44bba31','/sample/my shop
spec','/sample/my shop','spec','Spec','needs_you','story 1 is done, and story 2 is next','undraft/spec','checkpoint','c7d13d99918035e1247675f2b9d91f661e4c20de','undraft/spec',NULL,'main',NULL,'c073d9d89d76',NULL,2,NULL,NULL,NULL,NULL,NULL,0,1.79906389361409187318e+09,1.79906389479208612437e+09,24);
INSERT INTO "runs" VALUES('c2c2350d','/sample/my shop
asking-8636c9','/sample/my shop','asking-8636c9','asking','needs_you','Which currency?','undraft/asking-8636c9','question',NULL,NULL,NULL,'main',NULL,'c073d9d89d76',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1.79906389593841481207e+09,1.79906389635525584217e+09,7);
INSERT INTO "runs" VALUES('d442f38a','/sample/my shop
failed-5d28a9','/sample/my shop','failed-5d28a9','failed','failed','command exited 1','undraft/failed-5d28a9',NULL,NULL,NULL,NULL,'main',NULL,'c073d9d89d76',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1.79906389772717070578e+09,1.79906389820228862757e+09,7);
INSERT INTO "runs" VALUES('eb36f489','/sample/my shop
waiting-80cfa3','/sample/my shop','waiting-80cfa3','waiting','waiting','waiting for CI on a090f78','undraft/waiting-80cfa3',NULL,'a090f7846934a3934e04d9c1127f17336a3f1167','undraft/waiting-80cfa3','gone 1 0 0','main',NULL,'c073d9d89d76',NULL,3,NULL,0.0,1.79906389984435534476e+09,NULL,NULL,0,1.79906389955070543287e+09,1.79906389984435534476e+09,6);
CREATE TABLE spend (
	call TEXT NOT NULL, 
	repository TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	usd DOUBLE, 
	PRIMARY KEY (call)
);
INSERT INTO "spend" VALUES('ec4ce58c/1','/sample/my shop',1.79906388878945302958e+09,NULL);
INSERT INTO "spend" VALUES('ec4ce58c/2','/sample/my shop',1.79906388934185361861e+09,NULL);
INSERT INTO "spend" VALUES('ec4ce58c/3','/sample/my shop',1.79906388935896873471e+09,NULL);
INSERT INTO "spend" VALUES('ec4ce58c/4','/sample/my shop',1.79906388948846673965e+09,NULL);
INSERT INTO "spend" VALUES('c54bc201/1','/sample/my shop',1.79906389176543021202e+09,NULL);
INSERT INTO "spend" VALUES('d44bba31/1','/sample/my shop',1.79906389390563869481e+09,NULL);
INSERT INTO "spend" VALUES('d44bba31/2','/sample/my shop',1.79906389450101852414e+09,NULL);
INSERT INTO "spend" VALUES('d44bba31/3','/sample/my shop',1.79906389452639222138e+09,NULL);
INSERT INTO "spend" VALUES('d44bba31/4','/sample/my shop',1.79906389461223983764e+09,NULL);
INSERT INTO "spend" VALUES('c2c2350d/1','/sample/my shop',1.79906389611737298965e+09,NULL);
INSERT INTO "spend" VALUES('d442f38a/1','/sample/my shop',1.79906389794179630281e+09,NULL);
INSERT INTO "spend" VALUES('eb36f489/1','/sample/my shop',1.79906389970203256607e+09,NULL);
CREATE TABLE workers (
	holder TEXT NOT NULL, 
	held_until DOUBLE NOT NULL, 
	repositories JSON NOT NULL, 
	machine TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	PRIMARY KEY (holder)
);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX runs_by_due ON runs (due_at);
CREATE INDEX runs_by_cues ON runs (cues);
CREATE INDEX runs_by_state ON runs (state, updated_at);
CREATE INDEX runs_by_slot ON runs (seeks_slot_since);
CREATE INDEX runs_by_update ON runs (updated_at);
CREATE INDEX runs_by_repository ON runs (repository, pull);
CREATE INDEX spend_by_time ON spend (at);
CREATE INDEX local_pulls_by_branch ON local_pulls (repository, branch);
COMMIT;
