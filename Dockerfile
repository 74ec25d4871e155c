FROM python:3.12-slim
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt && useradd --create-home logreg
COPY app.py .
COPY .streamlit .streamlit
COPY logreg logreg
COPY pages pages
COPY sample_data sample_data
USER logreg
EXPOSE 8501
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://localhost:8501/_stcore/health')"]
CMD ["streamlit", "run", "app.py", "--server.headless=true"]
