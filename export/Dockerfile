# Build from the repository's root, after `dcn export --output_dir=models/dcn`:
#   docker build -f export/Dockerfile -t dcn .
FROM tensorflow/serving:2.20.0

COPY models/dcn /models/dcn
COPY export/models.config export/batching.config /config/

EXPOSE 8500 8501
ENTRYPOINT ["tensorflow_model_server", \
    "--port=8500", \
    "--rest_api_port=8501", \
    "--rest_api_timeout_in_ms=120000", \
    "--model_config_file=/config/models.config", \
    "--enable_batching=true", \
    "--batching_parameters_file=/config/batching.config"]
