service: book
source: book
run:
  command: [sh, run.sh]
  env: {DATA: "${self.data}"}
  secrets: [KEY]
provides:
  work: {aws: "sqs:queue", env: QUEUE}
  files: {aws: "s3:bucket", env: BUCKET}
  token: {aws: "secretsmanager:secret", env: SECRET}
  rows:
    aws: "dynamodb:table"
    env: TABLE
    with:
      KeySchema: [{AttributeName: id, KeyType: HASH}]
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      BillingMode: PAY_PER_REQUEST
